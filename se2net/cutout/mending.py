"""A person's strokes, clicks and picks on a finished mask. Each gives a patch, and changes nothing outside it."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from se2net.cutout import objects
from se2net.cutout.clicks import Pixel, Pointer, Segmenter
from se2net.cutout.detail import MAX_LOGIT, to_alpha
from se2net.cutout.selection import Click, Edit, Pick, Point, Selection, Stroke
from se2net.image.maps import distance_to, to_logits
from se2net.image.photo import WHOLE, Size, Window, shrink, to_uint8
from se2net.refine import working_size

# A window of the photo and coarse logits of it, to uint8 alpha at the photo's resolution.
Outliner = Callable[[Window, np.ndarray], np.ndarray]

# In radii from a stroke's line: what is certain, and how far the detail stage may then move the outline.
STROKE_CORE, STROKE_REACH = 0.45, 1.3
FINE_RADIUS = 5  # pixels: a brush up to this size is for single pixels, so it paints exactly what it covers
WIDEST_LINE = 32_767  # that OpenCV draws
CONTEXT = 24  # pixels round an edit that the detail stage sees, at least
CLICK_REACH = 3  # pixels of the coarse map that the detail stage may change round what a click changed
CLICK_SLOPE = 2.0  # logits to a pixel of the coarse map, which is about as steep as the main network's outlines
OVERRULED = 0.03  # a click replaces an opposite one this near to it, as a fraction of the photo's sides


class Patch(NamedTuple):
    part: tuple[slice, slice]
    levels: bytes  # compressed, so that a long history can be kept

    @classmethod
    def of(cls, part: tuple[slice, slice], alpha: np.ndarray) -> "Patch":
        return cls(part, zlib.compress(alpha.tobytes(), 1))

    def cost(self) -> int:
        """About how many bytes it takes to keep."""
        return len(self.levels) + 500

    def put_on(self, alpha: np.ndarray) -> None:
        alpha[self.part] = np.frombuffer(zlib.decompress(self.levels), np.uint8).reshape(alpha[self.part].shape)


NO_CHANGE = Patch.of(np.s_[0:0, 0:0], np.zeros(0, np.uint8))


@dataclass(frozen=True)
class Mender:
    found: np.ndarray  # the uint8 alpha before any edit
    outline: Outliner | None  # without one, an edit's own outline stands
    segmenter: Callable[[Window], Segmenter]  # SAM, on a window of the photo
    focus: Window  # SAM looks at this alone for a click in it, and so sees more

    def patch(self, alpha: np.ndarray, edits: Sequence[Edit]) -> Patch:
        """What the last of the edits does to `alpha`, which has had the others."""
        *earlier, edit = edits
        if isinstance(edit, Stroke):
            return self._stroked(alpha, edit)
        if isinstance(edit, Pick):
            return self._picked(alpha, edit)
        return self._clicked(alpha, edit, [other for other in earlier if isinstance(other, Click)])

    def _stroked(self, alpha: np.ndarray, stroke: Stroke) -> Patch:
        size = alpha.shape[1], alpha.shape[0]
        points, radius = np.array(stroke.points) * size, stroke.radius * size[0]
        room = 2 * radius + CONTEXT
        window = _window(points.min(0) - room, points.max(0) + room, size)
        part = window.slices(size)
        old, points = alpha[part], points - (part[1].start, part[0].start)
        if self.outline is None or radius <= FINE_RADIUS:
            cover = (_fine_line if radius <= FINE_RADIUS else _line)(points, radius, old.shape)
            return Patch.of(part, np.maximum(old, cover) if stroke.keep else np.minimum(old, ~cover))

        small = working_size((old.shape[1], old.shape[0]))
        scale = small[0] / old.shape[1]
        away = distance_to(_line(points * scale, 0.5, small[::-1]) > 0) / (radius * scale)  # in radii
        claim = ((1 - away) * 6 / (1 - STROKE_CORE)).clip(max=MAX_LOGIT)  # sure in the middle, in doubt at the rim
        logits = to_logits(shrink(old, small) / np.float32(255))
        new = self.outline(window, np.maximum(logits, claim) if stroke.keep else np.minimum(logits, -claim))
        core = _line(points, STROKE_CORE * radius, old.shape)
        new = np.maximum(new, core) if stroke.keep else np.minimum(new, ~core)
        return Patch.of(part, _blended(old, new, (STROKE_REACH - away) / (STROKE_REACH - 1), stroke.keep))

    def _clicked(self, alpha: np.ndarray, click: Click, earlier: Sequence[Click]) -> Patch:
        seen = self.focus if _is_in(self.focus, click.point) else WHOLE
        rows, columns = seen.slices((alpha.shape[1], alpha.shape[0]))
        levels = shrink(alpha[rows, columns], working_size((columns.stop - columns.start, rows.stop - rows.start)))
        current = levels > 127

        def pixel(point: Point) -> Pixel:
            x, y = (np.array(seen.locate(*point)) * current.shape[::-1]).clip(0, np.array(current.shape[::-1]) - 1)
            return int(x), int(y)

        hints = [c for c in earlier if _is_in(seen, c.point) and math.dist(c.point, click.point) > OVERRULED]
        included, excluded = ([pixel(c.point) for c in hints if c.include == side] for side in (True, False))
        pointer = Pointer(self.segmenter(seen), current, included, excluded)
        change = (pointer.added if click.include else pointer.removed)(pixel(click.point))
        if not change.any():
            return NO_CHANGE

        wanted, from_change = current ^ change, distance_to(change)
        to_wanted = distance_to(wanted)
        reach = CLICK_REACH + 1 - from_change
        if not click.include:  # the faint hairs round a removed thing go with it
            reach = np.maximum(reach, (from_change < to_wanted) & (cv2.dilate(levels, np.ones((5, 5))) > 0))
        depth = np.where(wanted, distance_to(~wanted) - 0.5, 0.5 - to_wanted).clip(-9, 9)
        logits = (CLICK_SLOPE * cv2.GaussianBlur(depth, (0, 0), 0.8)).clip(-MAX_LOGIT, MAX_LOGIT)

        x, y, width, height = cv2.boundingRect((reach > 0).view(np.uint8))
        small = current.shape[1], current.shape[0]
        inner = _window(np.array([x, y]) - CONTEXT, np.array([x + width, y + height]) + CONTEXT, small)
        window, crop = inner.outside(seen), inner.slices(small)
        part = window.slices((alpha.shape[1], alpha.shape[0]))
        old = alpha[part]
        size = old.shape[1], old.shape[0]
        if not (wanted & (reach > 0)).any():  # the thing stood apart, so there is no outline to find
            new = np.zeros_like(old)
        elif self.outline:
            new = self.outline(window, cv2.resize(logits[crop], working_size(size)))
        else:
            new = to_alpha(logits[crop], size)
        return Patch.of(part, _blended(old, new, reach[crop], click.include))

    def _picked(self, alpha: np.ndarray, pick: Pick) -> Patch:
        everything = np.s_[:, :]
        if pick.verb == "drop":
            return Patch.of(everything, objects.chosen_from(alpha, Selection(drop=(pick.point,))))
        try:
            chosen = objects.chosen_from(np.maximum(alpha, self.found), Selection(keep=(pick.point,)))
        except objects.NothingThere:
            return NO_CHANGE
        return Patch.of(everything, chosen if pick.verb == "only" else np.maximum(alpha, chosen))


def _window(low: np.ndarray, high: np.ndarray, size: Size) -> Window:
    """The window between two corners in pixels, on whole pixels and within the picture."""
    corners = (np.array([np.floor(low), np.ceil(high)]) / size).clip(0, 1)
    return Window(*corners.ravel().tolist())


def _is_in(window: Window, point: Point) -> bool:
    return all(0 <= share <= 1 for share in window.locate(*point))


def _line(points: np.ndarray, radius: float, shape: tuple[int, ...]) -> np.ndarray:
    """A uint8 line with round ends. A single point gives a dot."""
    canvas, sixteenths = np.zeros(shape, np.uint8), ((np.vstack([points[:1], points]) - 0.5) * 16).round()
    width = min(max(round(2 * radius) - 1, 1), WIDEST_LINE)  # antialiasing adds about a pixel
    return cv2.polylines(canvas, [sixteenths.astype(np.int32)], False, 255, width, cv2.LINE_AA, shift=4)


def _fine_line(points: np.ndarray, radius: float, shape: tuple[int, ...]) -> np.ndarray:
    """`_line`, exact to a fraction of a pixel. It is quick only for a thin one."""
    rows, columns = np.nonzero(_line(points, radius + 2, shape))
    pixels, away = columns + 0.5 + 1j * (rows + 0.5), np.full(len(rows), np.inf)
    for start, end in pairwise(np.vstack([points[:1], points]) @ (1, 1j)):
        near = slice(*np.searchsorted(rows, np.sort([start.imag, end.imag]) + (-radius - 2, radius + 2)))
        along = ((pixels[near] - start) / (end - start)).real.clip(0, 1) if end != start else 0
        away[near] = np.minimum(away[near], np.abs(pixels[near] - start - along * (end - start)))
    canvas = np.zeros(shape, np.uint8)
    canvas[rows, columns] = 255 * (radius + 0.5 - away).clip(0, 1) + 0.5
    return canvas


def _blended(old: np.ndarray, new: np.ndarray, weight: np.ndarray, adds: bool) -> np.ndarray:
    """Take `new` where a coarse weight is 1 or more, and keep `old` where it is 0 or less. Alpha moves only one way."""
    share = cv2.resize(to_uint8(weight.clip(0, 1).astype(np.float32)), old.shape[::-1])
    if adds:
        return cv2.add(old, cv2.multiply(cv2.subtract(new, old), share, scale=1 / 255))
    return cv2.subtract(old, cv2.multiply(cv2.subtract(old, new), share, scale=1 / 255))
