"""`--report`: a line of JSON for each photo, written as the run goes."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from se2net.batch.jobs import Job, places
from se2net.batch.pipes import PIPE
from se2net.errors import SE2NetError
from se2net.result import Saliency

DOUBTFUL = 0.2  # the summary names results above this, which is about a fifth of ordinary photos
NAMED = 5
Line = dict[str, Any]


class Report:
    """With no path it writes nothing, and only knows the most doubtful results."""

    def __init__(self, path: Path | None, others: Iterable[Path], overwrite: bool) -> None:
        """`others` are the run's inputs and results, which a report never replaces."""
        self.path, self.doubts, self._earlier = path, dict[Path, float](), dict[str, Line]()
        if path is None:
            return
        if path == PIPE or path.is_dir() or any(places(path) & places(other) for other in others):
            raise SE2NetError(f"--report {path}: name a file that is neither an input nor a result")
        try:
            lines = map(json.loads, path.read_bytes().splitlines() if path.is_file() else [])
            self._earlier = {line["job"]: line for line in lines if line["status"] in ("written", "unchanged")}
        except (ValueError, KeyError, TypeError):
            if not overwrite:
                raise SE2NetError(f"{path} is no report, so it was left (--overwrite replaces it)") from None
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"")

    def lacks(self, key: str) -> bool:
        """Whether a finished photo must be done again, since the report has no line to carry over for it."""
        return self.path is not None and key not in self._earlier

    def add(self, job: Job, status: str, notes: list[str], key: str | None, result: Saliency | None) -> None:
        """The status is "written", "unchanged" since an earlier run, "kept" as it was mended, or "failed"."""
        line: Line = {"input": str(job.source), "output": None if status == "failed" else str(job.target)}
        line |= {"status": status, "notes": notes, "doubt": None, "box": None, "area": None, "job": key}
        if status == "unchanged" and key in self._earlier:
            line |= {name: self._earlier[key].get(name) for name in ("notes", "doubt", "box", "area")}
        if result:
            line["doubt"] = round(result.doubt, 4)
        if result and self.path:
            solid = (result.alpha > 127).view(np.uint8)
            x, y, width, height = cv2.boundingRect(solid)
            line |= {"box": [x, y, x + width, y + height] if width else None, "area": cv2.countNonZero(solid)}
        if line["doubt"] is not None:
            self.doubts[job.source] = line["doubt"]
        if self.path:
            with self.path.open("a") as file:
                print(json.dumps(line), file=file)

    def most_doubtful(self) -> list[tuple[Path, float]]:
        ranked = sorted(self.doubts.items(), key=lambda item: -item[1])
        return [(path, doubt) for path, doubt in ranked[:NAMED] if doubt > DOUBTFUL]
