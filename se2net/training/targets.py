"""What the detail stage should answer on a real photo, and where that answer can be trusted.

No one source is right everywhere. DUTS's masks are a little too fat, and draw a smooth line round fur and across
wheels. SAM's lie on the edge of solid things. The shipped detail stage sees hair and gaps, but can bite a solid.
"""

from typing import NamedTuple

import cv2
import numpy as np

from se2net.image.maps import disc, sigmoid
from se2net.training.examples import Example

# Distances are in pixels of a photo whose longer side is 400.
FAT = 0.7  # by which DUTS's masks reach past the object
SNAP = 2.6  # SAM's outline counts where it is this near to the rough one
FRINGE = 2.5  # round the outline of hair, the rough mask says nothing
ERROR_WEIGHT = 3  # of pixels that the shipped first pass gets wrong
GAP_WEIGHT = 0.4  # of the gaps that the shipped first pass opens in a see-through thing, which are often right


class Target(NamedTuple):
    """(H, W) float32 at the photo's size."""

    alpha: np.ndarray
    weight: np.ndarray
    errors: np.ndarray  # bool: where the shipped first pass is surely wrong


def target_of(example: Example) -> Target:
    size, scale = example.rgb.shape[1::-1], max(example.rgb.shape) / 400
    coarse, first = (cv2.resize(logits, size) for logits in (example.coarse, example.first_pass))
    rough = coarse > 0 if example.label is None else example.label
    inside = _signed_depth(rough) / scale
    alpha, weight = _solid(example, inside, scale)

    hair, see_through = cv2.split(cv2.resize(example.kinds, size))
    is_fine, is_open, shipped = hair + see_through > 0.5, see_through > 0.5, sigmoid(first)
    if example.label is None:  # the first pass ran on a reduced copy, so it is no answer at this size
        weight[is_fine & ((np.abs(inside) < 2 * FRINGE) | is_open)] = 0
    else:
        is_gap = is_open & (inside >= FRINGE) & (shipped < 0.5)
        follows = (is_fine & (np.abs(inside) < FRINGE)) | is_gap
        alpha, weight = np.where(follows, shipped, alpha), np.where(follows, np.float32(1), weight)
        weight[is_gap] = GAP_WEIGHT
        weight[is_fine & (inside <= -FRINGE) & (shipped > 0.2)] = 0  # a whisker or a chain that the mask left out
        weight[_wrong_objects(rough, coarse)] = 0
    errors = (np.abs(alpha - shipped) > 0.7) & (weight > 0.5) & (np.abs(inside) > 1.5)
    return Target(alpha, np.where(errors, ERROR_WEIGHT * weight, weight), errors)


def _solid(example: Example, inside: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The alpha and weight that hold if the object is solid. `inside` is the depth in the rough mask."""
    thick = cv2.morphologyEx((inside > 0).view(np.uint8), cv2.MORPH_OPEN, disc(2))
    alpha = (inside - FAT * thick + 0.5).clip(0, 1).astype(np.float32)  # a thin part has nothing to spare
    weight = np.where(np.abs(inside - FAT) < 1.3, np.float32(0.15), np.float32(1))
    if example.outline is None:
        return alpha, weight
    sam = example.outline / np.float32(255)
    differs = ((sam > 0.5) != (inside > 0)) & (np.abs(inside) > SNAP)
    near = cv2.dilate(differs.view(np.uint8), np.ones((2 * round(4 * scale) + 1,) * 2, np.uint8)) > 0
    if example.label is not None:
        return np.where(near, alpha, sam), np.where(near, weight, np.float32(1))
    # At this size one of SAM's cells is a few pixels wide, so the last pixel is left to the drawn patches.
    return sam, (~near & (np.abs(_signed_depth(sam > 0.5)) > 1)).astype(np.float32)


def _wrong_objects(truth: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """Large areas on which the main network is sure and wrong. A close look cannot mend those."""
    ignored = np.zeros(truth.shape, np.uint8)
    for sure, radius in ((2, 7), (5, 3)):
        wrong = ((truth != (coarse > 0)) & (np.abs(coarse) > sure)).view(np.uint8)
        ignored |= cv2.dilate(cv2.morphologyEx(wrong, cv2.MORPH_OPEN, disc(radius)), disc(radius - 1))
    return ignored > 0


def _signed_depth(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the outline: positive inside, and negative outside."""
    inside, outside = (cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 3) for side in (mask, ~mask))
    return np.where(mask, inside - 0.5, 0.5 - outside).clip(-999, 999)
