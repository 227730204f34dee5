"""SE²Net: salient object detection that shows its work.

>>> se2net.load().predict("photo.jpg").save("cutout.png")
"""

import os
from typing import TYPE_CHECKING

from se2net.errors import SE2NetError
from se2net.hub import DEFAULT_MODEL, DETAIL, label, locate
from se2net.simple import remove

if TYPE_CHECKING:
    from se2net.predictor import Predictor
    from se2net.runtime.runner import Runner

__all__ = ["SE2NetError", "load", "remove"]
__version__ = "0.4.0"

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads this when it is imported


def load(
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    device: "str | Runner | None" = None,
    detail_model: str | os.PathLike[str] | None = None,
) -> "Predictor":
    """Load a shipped model, a checkpoint file or a Hugging Face repo id.

    `device` is "cpu", "cuda", "cuda:1", "mps" and so on. By default it is the best one present.
    `detail_model` is a detail stage of your own, in place of the shipped one.
    """
    path, detail_path = locate(model), locate(detail_model or DETAIL)
    # Imported here, so that `se2net --help` does not wait for NumPy and OpenCV.
    from se2net.cutout.detail import DetailStage
    from se2net.predictor import Predictor
    from se2net.runtime import Runner, pick_runner

    runner = device if isinstance(device, Runner) else pick_runner(device)
    predictor = Predictor(runner.load_model(path), runner, DetailStage(runner.load_detail(detail_path)), label(model))
    predictor.loaded_with = path.absolute(), device, detail_path.absolute()
    return predictor
