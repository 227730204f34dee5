"""The kind map: whether each place of an object is solid, hair or see-through. It is ours, and not the paper's.

A map is (H, W, 2) float32: the shares of hair and of see-through. What is left of 1 is the share of solid.
"""

import cv2
import numpy as np

from se2net.image.maps import sigmoid

SOLID, HAIR, SEE_THROUGH = (0.0, 0.0), (1.0, 0.0), (0.0, 1.0)
UNKNOWN = (0.5, 0.0)  # every place, for a model that has no kind map


def kind_map(logits: np.ndarray | None, coarse: np.ndarray) -> np.ndarray:
    """Make the map at the size of `coarse`, the region's logits, from a network's (2, h, w) logits of the kinds.

    The network's answer means something only on the object, so the object's cells speak for the background near them.
    """
    if logits is None:
        return np.full((*coarse.shape, 2), UNKNOWN, np.float32)
    weight = object_weight(coarse, logits.shape[1:])
    planes = (_spread(plane.clip(-6, 6) * weight) / _spread(weight) for plane in logits)
    fine, see_through = (sigmoid(1.5 * cv2.resize(plane, coarse.shape[::-1])) for plane in planes)
    return np.dstack([fine * (1 - see_through), see_through])


def object_weight(coarse: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    """How much of each cell of a grid is the object, or nearly so. It is never quite 0."""
    return cv2.resize(sigmoid(coarse + 1), grid[::-1], interpolation=cv2.INTER_AREA) + 1e-4


def _spread(cells: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(cells, (0, 0), 0.9) + 0.02 * cv2.GaussianBlur(cells, (0, 0), 3)
