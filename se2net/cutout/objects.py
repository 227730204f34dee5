"""Separate objects in a region map: finding them, and choosing among them."""

import cv2
import numpy as np

from se2net.cutout.selection import Point, Selection
from se2net.errors import SE2NetError
from se2net.image.maps import distance_to
from se2net.image.photo import WHOLE, Size, Window, fit, shrink

REACH = 0.03  # a point this near to an object, as a share of the longer side, means that object
BOX_SLACK = 0.03  # a box is drawn by eye, so the object may pass it by this share of its sides
CHOOSING_SIDE = 800  # a cut-out's separate objects are found at this size
NAMED_LOGIT = 6  # an object that a person keeps is somewhere at least this sure


class NothingThere(SE2NetError):
    """A point to keep is on no object."""


def bounds(region: np.ndarray) -> Window | None:
    """The box round all that is over one half, in shares of the map."""
    x, y, width, height = cv2.boundingRect((region > 0.5).astype(np.uint8))
    rows, columns = region.shape
    return Window(x / columns, y / rows, (x + width) / columns, (y + height) / rows) if width else None


def connected_to(area: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The connected parts of `area` that hold a seed. All three are (H, W) bool."""
    count, labels = cv2.connectedComponents(area.view(np.uint8))
    seeded = np.zeros(count, bool)
    seeded[labels[seeds & area].astype(int)] = True
    return np.take(seeded, labels.astype(np.int32, copy=False))


def largest_parts(area: np.ndarray) -> list[np.ndarray]:
    """The connected parts of a bool area, the largest first."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(area.view(np.uint8))
    return [labels == label for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA])]


def wanted_area(region: np.ndarray, window: Window, selection: Selection, size: Size) -> np.ndarray:
    """Where the wanted objects lie in a map of `window`, as (H, W) bool. An object's soft rim goes with it.

    `size` is the whole photo's.
    """
    area = np.ones(region.shape, bool)
    if selection.box:
        area = _box_mask(selection.box.grown(BOX_SLACK), window, region.shape[::-1])
    if not (selection.keep or selection.drop or selection.largest):
        return area
    count, labels = cv2.connectedComponents(((region > 0.5) & area).astype(np.uint8))
    rows, columns = np.nonzero(labels)
    # Where each pixel of an object lies in the photo, so that a point's reach does not depend on the window.
    xs = (window.left + (columns + 0.5) / region.shape[1] * (window.right - window.left)) * size[0]
    ys = (window.top + (rows + 0.5) / region.shape[0] * (window.bottom - window.top)) * size[1]

    def object_at(point: Point) -> int:
        distances = np.hypot(xs - point[0] * size[0], ys - point[1] * size[1])
        if count == 1 or distances.min() > REACH * max(size):
            return 0
        return labels[rows[distances.argmin()], columns[distances.argmin()]]

    wanted = {object_at(point) for point in selection.keep} or set(range(1, count))
    if 0 in wanted:
        raise NothingThere("no object was found at a point to keep: give a box round it instead")
    wanted -= {object_at(point) for point in selection.drop}
    if selection.largest and wanted:
        wanted = {max(wanted, key=np.bincount(labels.ravel()).__getitem__)}
    kept = np.isin(labels, list(wanted))
    return area & (distance_to(kept) < distance_to((labels > 0) & ~kept))


def chosen_from(alpha: np.ndarray, selection: Selection) -> np.ndarray:
    """The uint8 alpha of a picture that is already cut out, less what a person drops."""
    size = alpha.shape[1], alpha.shape[0]
    area = wanted_area(shrink(alpha, fit(size, CHOOSING_SIDE)) / np.float32(255), WHOLE, selection, size)
    return cv2.copyTo(alpha, cv2.resize(area.view(np.uint8), size, interpolation=cv2.INTER_NEAREST))


def made_sure(logits: np.ndarray, peak: float = NAMED_LOGIT) -> np.ndarray:
    """Scale up each object whose logits do not reach `peak`, so that it does not pass for a speck."""
    count, numbers = cv2.connectedComponents((logits > 0).view(np.uint8))
    labels, peaks = numbers.astype(np.intp), np.full(count, 1e-3, np.float32)
    np.maximum.at(peaks, labels.ravel(), logits.ravel())
    return np.where(logits > 0, logits * np.maximum(peak / peaks, 1)[labels], logits)


def _box_mask(box: Window, window: Window, size: Size) -> np.ndarray:
    mask = np.zeros(size[::-1], bool)
    mask[box.inside(window).grown(0).slices(size)] = True
    return mask
