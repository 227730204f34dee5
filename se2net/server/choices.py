"""What a visitor has chosen on the page."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import ImageColor

from se2net.cutout.objects import Point, Selection, Stroke
from se2net.errors import SE2NetError
from se2net.image import Window
from se2net.refine.crf import CrfSettings
from se2net.refine.edge_guided import EdgeSettings
from se2net.settings import Settings

MAX_EDITS, MAX_EDIT_BYTES = 500, 2_000_000


@dataclass(frozen=True)
class Choices:
    """The value of every control."""

    photo: str | None
    model: str
    detail: bool
    crf: bool
    edge_guided: bool
    tool: str
    brush: float
    edits: str  # JSON from edit.js: the photo's path, and a list of actions
    largest: bool
    mask: str | None
    background: str
    colour: str
    picture: str | None
    hard: bool
    threshold: float
    crop: bool
    size: str
    margin: float
    shadow: bool
    format: str
    quality: int
    tab: str
    shading: str
    before: str
    after: str
    smooth_distance: float
    smooth_weight: float
    colour_distance: float
    colour_range: float
    colour_weight: float
    iterations: int
    box: int
    edge_threshold: float
    spot: str  # JSON likewise: where the detail stage's magnifier points
    truth: str | None
    other_model: str

    @property
    def hard_threshold(self) -> float | None:
        return self.threshold if self.hard else None

    @property
    def file_quality(self) -> int | None:
        return None if self.format == "png" else self.quality or None

    @property
    def crf_settings(self) -> CrfSettings:
        return CrfSettings(
            self.smooth_distance,
            self.smooth_weight,
            self.colour_distance,
            self.colour_range,
            self.colour_weight,
            self.iterations,
        )

    @property
    def edge_settings(self) -> EdgeSettings:
        return EdgeSettings(self.box, self.edge_threshold)

    def settings(self) -> Settings:
        crf, guide = self.crf_settings if self.crf else None, self.edge_settings if self.edge_guided else None
        return Settings(crf, guide, self.detail, self.selection())

    def selection(self) -> Selection:
        """Play the visitor's actions in order."""
        selection = Selection(largest=self.largest)
        try:
            actions = self._of_this_photo(self.edits).get("actions", [])
            if len(actions) > MAX_EDITS:
                raise SE2NetError(f"a photo takes {MAX_EDITS} edits at most: download its mask, and go on from that")
            for action in actions:
                selection = _after(selection, action["tool"], _points(action["points"]), float(action["radius"]))
        except SE2NetError:
            raise
        except (ValueError, TypeError, KeyError, IndexError, AttributeError):
            raise SE2NetError("the edits cannot be read: clear them") from None
        return selection

    def magnified(self) -> Point | None:
        try:
            return _points(self._of_this_photo(self.spot)["points"])[0]
        except (ValueError, TypeError, KeyError, IndexError, AttributeError):
            return None

    def picked_colour(self) -> str:
        """The colour picker gives hex, rgba() with fractions, or hsl(). A visitor's text is never taken for a path."""
        picked = self.colour
        try:
            if picked.startswith("rgb"):
                levels = [round(float(part)) for part in picked.partition("(")[2].rstrip(")").split(",")[:3]]
            else:
                levels = list(ImageColor.getrgb(picked)[:3])
            return "#" + bytes(levels).hex()
        except (ValueError, AttributeError, OverflowError):
            raise SE2NetError(f"{picked!r} is not a colour") from None

    def _of_this_photo(self, text: str) -> dict[str, Any]:
        """What was made on another photo counts for nothing, whatever order the events come in."""
        stored = json.loads(text[:MAX_EDIT_BYTES]) if text else {}
        return stored if stored.get("photo") == self.photo else {}


def _points(points: list[list[float]]) -> tuple[Point, ...]:
    return tuple((x, y) for x, y in np.nan_to_num(np.array(points, float)).clip(0, 1).tolist())


def _after(selection: Selection, tool: str, points: tuple[Point, ...], radius: float) -> Selection:
    (x0, y0), (x1, y1) = points[0], points[-1]
    if tool == "box" and min(abs(x1 - x0), abs(y1 - y0)) > 0.005:
        return replace(selection, box=Window(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)), keep=(), drop=())
    if tool == "keep":
        return replace(selection, keep=(*selection.keep, (x0, y0)))
    if tool == "drop":
        return replace(selection, drop=(*selection.drop, (x0, y0)))
    if tool in ("paint", "erase") and 0 < radius < 1:
        return replace(selection, strokes=(*selection.strokes, Stroke(tool == "paint", radius, points)))
    return selection
