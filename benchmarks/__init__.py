"""Measurements behind docs/performance.md and docs/results.md: `python -m benchmarks.NAME --help`."""

import se2net  # noqa: F401 (it turns ONNX Runtime's telemetry off, before a benchmark imports that)
