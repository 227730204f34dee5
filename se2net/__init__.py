"""SE²Net: salient object detection that shows its work.

>>> se2net.load().predict("photo.jpg").save("cutout.png")
"""

import os
from typing import TYPE_CHECKING

from se2net.errors import SE2NetError
from se2net.hub import DEFAULT_MODEL, DETAIL, label, locate

if TYPE_CHECKING:
    from se2net.predictor import Predictor
    from se2net.runtime.runner import Runner

__all__ = ["SE2NetError", "load"]
__version__ = "0.3.0"

# Torch's idle threads spin for milliseconds by default, on cores that OpenCV or another program needs.
# libgomp reads this once, when torch is imported.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")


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
    # Imported here, since torch takes seconds and `se2net --help` does not need it.
    from se2net.cutout.detail import DetailStage
    from se2net.model import checkpoint
    from se2net.predictor import Predictor
    from se2net.runtime import Runner, pick_runner

    runner = device if isinstance(device, Runner) else pick_runner(device)
    detail = DetailStage(runner.load_detail(checkpoint.load_detail(detail_path)))
    return Predictor(checkpoint.load(path), runner, detail, label(model))
