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
GAP_DEPTH = 6  # a hole in hair that lies deeper than this is an error
HINT_LOGIT = -4  # above this, the main network may have seen a thin part
OPEN_WEIGHT = 0.4  # in a see-through thing the answer is the shipped first pass's, which is often right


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
    differs = np.abs(alpha - shipped) > 0.5
    # Where both networks disagree with the label, it is wrong, or beyond what a close look can tell. Either would only
    # teach the detail stage to hedge with grey. A large photo's label is SAM's alone, which is made to be finer.
    if example.label is not None:
        weight[differs & ((coarse > 0) != (alpha > 0.5)) & (np.abs(inside) > SNAP)] = 0
    weight[is_fine & (np.abs(inside) < FRINGE)] = 0
    weight[is_fine & (inside > 0) & (inside < GAP_DEPTH)] = 0  # perhaps a gap between hairs
    weight[is_fine & (inside < 0) & (coarse > HINT_LOGIT)] = 0  # perhaps a whisker or a chain that the mask left out
    if example.label is None:  # the first pass ran on a reduced copy, so it is no answer at this size
        weight[is_open] = 0
    else:
        follows = is_open & (inside > -FRINGE)
        alpha, weight = np.where(follows, shipped, alpha), np.where(follows, np.float32(OPEN_WEIGHT), weight)
    errors = (np.abs(alpha - shipped) > 0.7) & (weight > 0.5) & (np.abs(inside) > 1.5)
    return Target(alpha, weight, errors)


def _solid(example: Example, inside: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The alpha and weight that hold if the object is solid. `inside` is the depth in the rough mask."""
    thick = cv2.morphologyEx((inside > 0).view(np.uint8), cv2.MORPH_OPEN, disc(2))
    alpha = (inside - FAT * thick + 0.5).clip(0, 1).astype(np.float32)  # a thin part has nothing to spare
    weight = np.where(np.abs(inside - FAT) < 1.3, np.float32(0), np.float32(1))
    if example.outline is None:
        return alpha, weight
    sam = example.outline / np.float32(255)
    differs = ((sam > 0.5) != (inside > 0)) & (np.abs(inside) > SNAP)
    near = cv2.dilate(differs.view(np.uint8), np.ones((2 * round(4 * scale) + 1,) * 2, np.uint8)) > 0
    if example.label is not None:
        return np.where(near, alpha, sam), np.where(near, weight, np.float32(1))
    # At this size one of SAM's cells is a few pixels wide, so the last pixel is left to the drawn patches.
    return sam, (~near & (np.abs(_signed_depth(sam > 0.5)) > 1)).astype(np.float32)


def _signed_depth(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the outline: positive inside, and negative outside."""
    inside, outside = (cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 3) for side in (mask, ~mask))
    return np.where(mask, inside - 0.5, 0.5 - outside).clip(-999, 999)
