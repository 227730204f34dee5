"""SE²Net: salient object detection that shows its work.

>>> se2net.load().predict("photo.jpg").save("cutout.png")
"""

import os
from typing import TYPE_CHECKING

from se2net.errors import SE2NetError
from se2net.hub import DEFAULT_MODEL, locate

if TYPE_CHECKING:
    from se2net.predictor import Predictor

__all__ = ["SE2NetError", "load"]


def load(model: str | os.PathLike[str] = DEFAULT_MODEL, device: str | None = None) -> "Predictor":
    """Load a shipped model, a checkpoint file or a Hugging Face repo id.

    `device` is "cpu", "cuda", "cuda:1", "mps" and so on. By default it is the best one present.
    """
    path = locate(model)
    # Imported here, since torch takes seconds and `se2net --help` does not need it.
    from se2net.model import checkpoint
    from se2net.predictor import Predictor

    return Predictor(checkpoint.load(path), device)
