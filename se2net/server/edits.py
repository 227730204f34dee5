"""The boxes, clicks and strokes that the browser sends as JSON, checked and played in order.

Each list names its photo. What was made on another photo counts for nothing, whatever order the events come in.
"""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, ValidationError

from se2net.cutout.objects import Point, Selection, Stroke
from se2net.errors import SE2NetError
from se2net.image import Window

MAX_EDITS, MAX_POINTS = 500, 10_000  # for one photo. Each point costs up to a tenth of a millisecond
MAX_BYTES = 500_000  # more than those can take
MAX_RADIUS = 2  # photo widths: a brush is sized by the longer side, which may be the height
LEAST_BOX = 0.005  # a smaller drag is a slip of the hand
TOO_MANY = (
    f"a photo takes {MAX_EDITS} edits with {MAX_POINTS:,} points at most: undo the last, download the mask, "
    "and go on from that"
)

Share = Annotated[FiniteFloat, AfterValidator(lambda share: min(max(share, 0), 1))]
Points = Annotated[list[tuple[Share, Share]], Field(min_length=1)]


class Action(BaseModel):
    tool: Literal["box", "keep", "drop", "paint", "erase"]
    radius: Annotated[FiniteFloat, Field(ge=0)]
    points: Points


class Edits(BaseModel):
    photo: str
    actions: list[Action]


class Spot(BaseModel):
    photo: str
    points: Points


def play(text: str | None, photo: str | None) -> Selection:
    """The selection that a list of actions ends in."""
    selection = Selection()
    if not text:
        return selection
    if len(str(text)) > MAX_BYTES:
        raise SE2NetError(TOO_MANY)
    try:
        edits = Edits.model_validate_json(text)
    except ValidationError:
        raise SE2NetError("the edits cannot be read: clear them") from None
    if edits.photo != photo:
        return selection
    if len(edits.actions) > MAX_EDITS or sum(len(action.points) for action in edits.actions) > MAX_POINTS:
        raise SE2NetError(TOO_MANY)
    for action in edits.actions:
        selection = _after(selection, action)
    return selection


def spot_on(text: str, photo: str | None) -> Point | None:
    """Where the detail stage's magnifier points."""
    try:
        spot = Spot.model_validate_json(text)
    except ValidationError:
        return None
    return spot.points[0] if spot.photo == photo else None


def _after(selection: Selection, action: Action) -> Selection:
    (x0, y0), (x1, y1) = action.points[0], action.points[-1]
    if action.tool == "keep":
        return replace(selection, keep=(*selection.keep, (x0, y0)))
    if action.tool == "drop":
        return replace(selection, drop=(*selection.drop, (x0, y0)))
    if action.tool != "box":
        stroke = Stroke(action.tool == "paint", min(action.radius, MAX_RADIUS), tuple(action.points))
        return replace(selection, strokes=(*selection.strokes, stroke))
    if min(abs(x1 - x0), abs(y1 - y0)) < LEAST_BOX:
        return selection
    return replace(selection, box=Window(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)), keep=(), drop=())
