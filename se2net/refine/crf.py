"""The fully connected CRF of Eq. 9 (Krähenbühl and Koltun, 2011)."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from se2net.errors import SE2NetError

HOW_TO_INSTALL = "The CRF is not installed: run `pip install pydensecrf2`, which needs a C++ compiler."
if sys.version_info >= (3, 13):
    HOW_TO_INSTALL = (
        "The CRF's library, pydensecrf2, does not build on Python 3.13 or later. "
        "In a clone, `uv run --python 3.12 --extra crf se2net app` has it."
    )


@dataclass(frozen=True)
class CrfSettings:
    """Distances are in pixels of a picture whose longer side is 400, and scale with it."""

    smooth_distance: float = 3
    smooth_weight: float = 3
    colour_distance: float = 60
    colour_range: float = 5  # in 8-bit levels
    colour_weight: float = 5
    iterations: int = 1


def is_installed() -> bool:
    return find_spec("pydensecrf") is not None


def dense_crf(rgb: np.ndarray, maps: Sequence[np.ndarray], settings: CrfSettings) -> list[np.ndarray]:
    """Each (H, W) map in 0..1, drawn towards agreement among pixels of `rgb` that are near and alike."""
    if not is_installed():
        raise SE2NetError(HOW_TO_INSTALL)
    from pydensecrf.densecrf import DenseCRF2D

    height, width = rgb.shape[:2]
    scale = max(height, width) / 400
    field = DenseCRF2D(width, height, 2)  # built once: its lattices cost more than inference does
    field.addPairwiseGaussian(sxy=settings.smooth_distance * scale, compat=settings.smooth_weight)
    field.addPairwiseBilateral(
        sxy=settings.colour_distance * scale,
        srgb=settings.colour_range,
        rgbim=np.array(rgb, order="C"),
        compat=settings.colour_weight,
    )
    refined = []
    for values in maps:
        p = values.ravel().clip(1e-6, 1 - 1e-6)
        field.setUnaryEnergy(-np.log(np.stack([1 - p, p]), dtype=np.float32))
        refined.append(np.array(field.inference(settings.iterations))[1].reshape(height, width).copy())
    return refined
