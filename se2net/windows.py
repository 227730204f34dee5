"""Which window of a photo the network looks at: round a person's box, or closer at a small object."""

from collections.abc import Callable

import cv2
import numpy as np

from se2net.cutout.objects import bounds
from se2net.image.photo import WHOLE, Size, Window
from se2net.refine import FUSION, working_size
from se2net.result import Prediction

Look = Callable[[Window], Prediction]  # runs the network on a window

BOX_MARGIN = 0.08  # the network needs to see some background round a box
WIDER_MARGIN = 0.4  # with this, it takes a thing that fills the box for an object, and not for the backdrop
# Shares of a person's box that the bounds of what is found cover. A loose box round its object lies between them.
BOX_MISSED, BOX_FILLED = 0.2, 0.7
SMALL_OBJECT = 0.25  # one whose box covers less of the frame gets a closer look
CLOSER_MARGIN = 0.2
CLOSER_AGREEMENT = 0.7  # a closer look whose IoU with the first is lower has found another thing, and is dropped


def round_box(box: Window | None) -> Window:
    """The first window to look at, for a box or for none."""
    return box.grown(BOX_MARGIN) if box else WHOLE


def boxed(look: Look, box: Window, size: Size) -> Prediction:
    """Look at a box. If that finds only a detail, such as a cake's candle, step back to find what fills the box."""
    first = look(round_box(box))
    if _filled(first, box, size) > BOX_MISSED:
        return first
    wider = look(box.grown(WIDER_MARGIN))
    return wider if _filled(wider, box, size) > BOX_FILLED else first


def may_look_closer(size: Size, input_side: int) -> bool:
    """Whether a photo has enough pixels that a window of it shows the network more."""
    return max(size) >= 1.5 * input_side


def closer_look(look: Look, size: Size) -> Prediction:
    """Look again round a small object. Gives the look at the whole photo where that would not help."""
    whole, small = look(WHOLE), working_size(size)
    first = whole.map("region", FUSION, small)
    if not (box := bounds(first)) or box.area > SMALL_OBJECT:
        return whole
    closer = look(box.grown(CLOSER_MARGIN))
    second = closer.window.paste(closer.map("region", FUSION, small), small)
    was, now, inside = first > 0.5, second > 0.5, np.zeros(first.shape, np.uint8)
    inside[closer.window.slices(small)] = 1
    cut_off = (now & (cv2.erode(inside, np.ones((3, 3), np.uint8)) == 0)).any()
    return closer if (was & now).sum() > CLOSER_AGREEMENT * (was | now).sum() and not cut_off else whole


def _filled(seen: Prediction, box: Window, size: Size) -> float:
    small = working_size(size)
    found = bounds(seen.map("region", FUSION, small)[box.inside(seen.window).grown(0).slices(small)])
    return found.area if found else 0
