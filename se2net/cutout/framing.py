"""Where the object goes on a cut-out's canvas."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from se2net.cutout.objects import connected_to
from se2net.cutout.style import Style, checked_canvas
from se2net.image.photo import Size, scaled

CUT = 0.1  # the frame cuts an object that runs along this share of its side. One that only touches it runs along less


class Layout(NamedTuple):
    part: tuple[slice, slice]  # of the photo
    size: Size  # of that part on the canvas
    corner: tuple[int, int]  # the x and y of that part on the canvas
    canvas: Size


def lay_out(alpha: np.ndarray, style: Style) -> Layout:
    """Centre the object, but keep a side that the photo's frame cut on the canvas's edge."""
    if not style.crop:
        size = alpha.shape[1], alpha.shape[0]
        return Layout(np.s_[0 : size[1], 0 : size[0]], size, (0, 0), size)
    x, y, width, height = _object_box(alpha) if alpha.max() > 127 else (0, 0, *alpha.shape[::-1])
    part, extent = np.s_[y : y + height, x : x + width], np.array([width, height])
    cut = np.zeros((2, 2), bool) if style.centre else _cut_sides(alpha, extent)
    free = 2 - cut.sum(1)  # across and down, how many sides get a margin
    inner, rims = 1 - free * style.margin, free * math.ceil(style.outline)
    if style.size:
        room = np.maximum(inner * style.size - rims, 1)
        size, canvas = scaled((width, height), (room / extent).min()), style.size
    else:
        across, down = ((extent + rims) / inner).round().astype(int).tolist()
        size, canvas = (width, height), checked_canvas((across, down))
    pull = 1 + cut[:, 1].astype(int) - cut[:, 0]  # 0 is the left or the top, 1 the middle, and 2 the right or bottom
    left, top = ((np.array(canvas) - size) * pull // 2).tolist()
    return Layout(part, size, (left, top), canvas)


def _cut_sides(alpha: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """[[left, right], [top, bottom]]. An object that touches all four was trimmed to fit, and is not cut."""
    sides = (alpha[:, 0], alpha[:, -1]), (alpha[0], alpha[-1])
    lengths = np.array([[np.count_nonzero(side > 127) for side in pair] for pair in sides])
    return (lengths > CUT * extent[::-1, None]) & ~lengths.all()


def _object_box(alpha: np.ndarray) -> tuple[int, ...]:
    """The x, y, width and height of the objects, without specks that are faint, or tiny beside the largest."""
    x, y, width, height = cv2.boundingRect(alpha)
    alpha = alpha[y : y + height, x : x + width]
    _, labels, stats, _ = cv2.connectedComponentsWithStats((alpha > 127).view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    objects = connected_to(alpha > 0, (areas > 0.002 * areas.max())[labels])
    left, top, width, height = cv2.boundingRect(objects.view(np.uint8))
    return x + left, y + top, width, height
