"""Separate objects in a region map: finding them, choosing among them, and mending them with brush strokes."""

from dataclasses import dataclass

import cv2
import numpy as np

from se2net.errors import SE2NetError
from se2net.image.maps import distance_to
from se2net.image.photo import WHOLE, Size, Window, fit, shrink

Point = tuple[float, float]  # shares of the photo's width and height
REACH = 0.03  # a point this near to an object, as a share of the longer side, means that object
BOX_SLACK = 0.03  # a box is drawn by eye, so the object may pass it by this share of its sides
CHOOSING_SIDE = 800  # a cut-out's separate objects are found at this size
NAMED_LOGIT = 6  # an object that a person keeps is somewhere at least this sure
WIDEST_LINE = 32_767  # that OpenCV draws
STROKE_CORE = 0.45  # the share of a stroke's width that is certain; the detail stage decides the rest


@dataclass(frozen=True)
class Stroke:
    keep: bool  # or erase
    radius: float  # a share of the photo's width
    points: tuple[Point, ...]


@dataclass(frozen=True)
class Selection:
    """Which objects a person wants. The empty one takes all that the network finds."""

    box: Window | None = None
    keep: tuple[Point, ...] = ()
    drop: tuple[Point, ...] = ()
    largest: bool = False
    strokes: tuple[Stroke, ...] = ()


def box_in_shares(box: tuple[float, ...], size: Size) -> Window:
    """Convert X0, Y0, X1, Y1 in pixels. What lies beyond the photo is cut off."""
    if len(box) != 4:
        raise SE2NetError(f"a box is X0,Y0,X1,Y1, not {box}")
    x0, y0, x1, y1 = np.clip(box, 0, size * 2).tolist()
    if not (x1 - x0 >= 2 and y1 - y0 >= 2):
        listed = ",".join(f"{value:g}" for value in box)
        raise SE2NetError(f"the box {listed} is not X0,Y0,X1,Y1 of an area in this {size[0]}×{size[1]} photo")
    return Window(x0 / size[0], y0 / size[1], x1 / size[0], y1 / size[1])


def point_in_shares(point: tuple[float, ...], size: Size) -> Point:
    if len(point) != 2 or not (0 <= point[0] < size[0] and 0 <= point[1] < size[1]):
        listed = ",".join(f"{value:g}" for value in point)
        raise SE2NetError(f"the point {listed} is not X,Y in this {size[0]}×{size[1]} photo")
    return (point[0] + 0.5) / size[0], (point[1] + 0.5) / size[1]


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
        raise SE2NetError("no object was found at a point to keep: give a box round it instead")
    wanted -= {object_at(point) for point in selection.drop}
    if selection.largest and wanted:
        wanted = {max(wanted, key=np.bincount(labels.ravel()).__getitem__)}
    kept = np.isin(labels, list(wanted))
    return area & (distance_to(kept) < distance_to((labels > 0) & ~kept))


def chosen_from(alpha: np.ndarray, selection: Selection) -> np.ndarray:
    """The uint8 alpha of a picture that is already cut out, less what a person drops or erases."""
    size = alpha.shape[1], alpha.shape[0]
    area = wanted_area(shrink(alpha, fit(size, CHOOSING_SIDE)) / np.float32(255), WHOLE, selection, size)
    shown = cv2.resize(area.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    for stroke in selection.strokes:
        shown[_line(stroke, WHOLE, shown.shape, _radius(stroke, WHOLE, shown.shape))] = stroke.keep
    return cv2.copyTo(alpha, shown)


def made_sure(logits: np.ndarray) -> np.ndarray:
    """Scale up each object that the network doubted. A person has named it, so it must not pass for a speck."""
    count, numbers = cv2.connectedComponents((logits > 0).view(np.uint8))
    labels, peaks = numbers.astype(np.intp), np.full(count, 1e-3, np.float32)
    np.maximum.at(peaks, labels.ravel(), logits.ravel())
    return np.where(logits > 0, logits * np.maximum(NAMED_LOGIT / peaks, 1)[labels], logits)


def reaching(window: Window, strokes: tuple[Stroke, ...], size: Size) -> Window:
    """Widen a window to hold every stroke that keeps, with room round it."""
    corners = [np.reshape(window, (2, 2))]
    for stroke in strokes:
        if stroke.keep:
            room = 2 * stroke.radius * np.array([1, size[0] / size[1]])
            corners += [np.array(stroke.points) - room, np.array(stroke.points) + room]
    points = np.vstack(corners).clip(0, 1)
    return Window(*points.min(0).tolist(), *points.max(0).tolist())


def paint(logits: np.ndarray, window: Window, strokes: tuple[Stroke, ...]) -> np.ndarray:
    """Put rough strokes on logits of `window`: sure along their middles, and in doubt about their rims."""
    for stroke in strokes:
        radius = _radius(stroke, window, logits.shape)
        depth = radius - distance_to(_line(stroke, window, logits.shape, 0))
        claim = (depth * 6 / ((1 - STROKE_CORE) * radius)).clip(max=8)
        logits = np.maximum(logits, claim) if stroke.keep else np.minimum(logits, -claim)
    return logits


def paint_cores(logits: np.ndarray, window: Window, strokes: tuple[Stroke, ...]) -> None:
    """Make the middles of strokes certain, whatever the detail stage made of them."""
    for stroke in strokes:
        core = _line(stroke, window, logits.shape, STROKE_CORE * _radius(stroke, window, logits.shape))
        logits[core] = 8 if stroke.keep else -8


def _radius(stroke: Stroke, window: Window, shape: tuple[int, ...]) -> float:
    return max(stroke.radius / (window.right - window.left) * shape[1], 1)


def _line(stroke: Stroke, window: Window, shape: tuple[int, ...], radius: float) -> np.ndarray:
    points = np.array([window.locate(*point) for point in (stroke.points[0], *stroke.points)]) * shape[::-1]
    canvas = np.zeros(shape, np.uint8)
    cv2.polylines(canvas, [points.astype(np.int32)], False, 1, min(max(round(2 * radius), 1), WIDEST_LINE))
    return canvas.view(bool)


def _box_mask(box: Window, window: Window, size: Size) -> np.ndarray:
    mask = np.zeros(size[::-1], bool)
    mask[box.inside(window).grown(0).slices(size)] = True
    return mask
