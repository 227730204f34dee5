"""Algorithm 1: in small boxes along the predicted edge, each side of the edge takes its majority."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

Box = tuple[slice, slice]  # rows, columns


@dataclass(frozen=True)
class EdgeSettings:
    box: int = 5  # side in pixels, odd
    threshold: float = 0.5  # of the edge map


@dataclass(frozen=True)
class Vote:
    region: np.ndarray  # (H, W) in 0..1, after the vote
    line: np.ndarray  # (H, W) bool: the edge, one pixel wide
    boxes: list[Box]  # those that the line splits


def edge_guided(region: np.ndarray, edge: np.ndarray, box: int = 5, threshold: float = 0.5) -> Vote:
    """`region` and `edge` are (H, W) maps in 0..1. The line's own pixels keep their values."""
    line = thin(edge > threshold)
    voted, boxes = region.copy(), []
    for window in place_boxes(line, box):
        count, parts = cv2.connectedComponents((~line[window]).astype(np.uint8), connectivity=4)
        if count > 2:  # label 0 is the line
            salient = np.bincount(parts[region[window] > 0.5], minlength=count)
            wins = 2 * salient > np.bincount(parts.ravel())  # Eq. 10: η > 1, so a tie is background
            voted[window] = np.where(parts > 0, wins[parts.astype(int)], region[window])
            boxes.append(window)
    return Vote(voted, line, boxes)


def thin(band: np.ndarray) -> np.ndarray:
    """The middle line of a band. Padding lets a line that meets the picture's border reach it."""
    from skimage.morphology import skeletonize  # a third of a second, which most runs need not spend

    return skeletonize(np.pad(band, 8, mode="edge"))[8:-8, 8:-8]


def place_boxes(line: np.ndarray, side: int) -> Iterator[Box]:
    """Disjoint boxes centred on the line, each as soon after the last as it fits. The border clips them."""
    taken, reach = np.zeros_like(line), side // 2
    for y, x in _walk(line):
        window = np.s_[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
        if not taken[window].any():
            taken[window] = True
            yield window


def _walk(line: np.ndarray) -> Iterator[tuple[int, int]]:
    """The line's pixels, in order along it."""
    pixels = [(y, x) for y, x in np.argwhere(line).tolist()]
    unseen, stack = set(pixels), pixels[::-1]
    while stack:
        y, x = stack.pop()
        if (y, x) in unseen:
            unseen.remove((y, x))
            yield y, x
            stack += [p for dy in (-1, 0, 1) for dx in (-1, 0, 1) if (p := (y + dy, x + dx)) in unseen]
