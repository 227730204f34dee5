"""Moving a rough mask onto the true edge with SAM 2.1, for the detail stage's labels."""

import cv2
import numpy as np

from se2net.cutout.objects import bounds
from se2net.image import Photo, to_uint8
from se2net.image.maps import sigmoid

MARGIN = 0.08  # round the object, as a share of its box
POINTS = 6
SIDE = 1024  # SAM's own


def snapped(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """SAM's (H, W) uint8 mask of the object that a rough bool mask marks.

    SAM sees the object's crop, and is prompted with the mask's box, points inside it, and the mask itself.
    """
    result = np.zeros(mask.shape, np.uint8)
    if not (box := bounds(mask)):
        return result
    crop = box.grown(MARGIN).slices(mask.shape[::-1])
    from se2net.runtime.sam import Embedding

    part = mask[crop].astype(np.uint8)
    x, y, width, height = cv2.boundingRect(part)
    points = np.array([*_inner_points(part), (x, y), (x + width, y + height)]) / part.shape[::-1]
    answers, _ = Embedding(Photo(rgb[crop]), SIDE)(points, [1] * POINTS + [2, 3], part)
    logits = cv2.resize(answers[0], part.shape[::-1], interpolation=cv2.INTER_CUBIC)
    result[crop] = to_uint8(sigmoid(3 * logits))
    return result


def _inner_points(mask: np.ndarray) -> list[list[int]]:
    """Each (x, y) is as far as it can be from the outline and from the points before it."""
    free, points = np.pad(mask, 1), []
    for _ in range(POINTS):
        x, y = cv2.minMaxLoc(cv2.distanceTransform(free, cv2.DIST_L2, 3))[3]
        free[y, x] = 0
        points.append([x - 1, y - 1])
    return points
