"""Telling a picture that is already cut out from a photo that only has transparent corners or borders."""

import cv2
import numpy as np

from se2net.image.photo import fit, shrink

SIDE = 400  # the shape is judged at this size
RECTANGULAR = 0.93  # of the smallest rectangle round it, a shape with rounded corners or ragged sides fills this much
CONVEX = 0.97
BORDER = 0.04  # a round or turned photo comes this near to each side, as a share of it


def is_cut_out(alpha: np.ndarray | None) -> bool:
    """A photo shows as one piece: a rectangle, or a convex shape that reaches all four sides. All else is cut out."""
    if alpha is None or not alpha.any():
        return False
    small = shrink(alpha, fit(alpha.shape[::-1], SIDE))
    shown = (small > small.max() / 2).view(np.uint8)
    pieces, _ = cv2.findContours(shown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if len(pieces) != 1:
        return True
    area, (_, (across, along), _) = np.count_nonzero(shown), cv2.minAreaRect(pieces[0])
    _, _, width, height = cv2.boundingRect(shown)
    if area > RECTANGULAR * (across + 1) * (along + 1):
        return False
    reaches_the_sides = min(height / shown.shape[0], width / shown.shape[1]) > 1 - 2 * BORDER
    return not (reaches_the_sides and area > CONVEX * cv2.contourArea(cv2.convexHull(pieces[0])))
