"""The boxes, clicks and strokes that the browser sends as JSON, checked and played in order.

Each list names its photo. What was made on another photo counts for nothing, whatever order the events come in.
"""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, ValidationError

from se2net.cutout.selection import Click, Edit, Pick, Point, Selection, Stroke
from se2net.errors import SE2NetError
from se2net.image import Window

MAX_EDITS, MAX_POINTS = 500, 10_000  # for one photo
MAX_BYTES = 500_000  # more than those can take
MAX_RADIUS = 2  # photo widths: a brush is sized by the longer side, which may be the height
TOO_MANY = (
    f"a photo takes {MAX_EDITS} edits with {MAX_POINTS:,} points at most: undo the last, download the mask, "
    "and go on from that"
)

Share = Annotated[FiniteFloat, AfterValidator(lambda share: min(max(share, 0), 1))]
Points = Annotated[list[tuple[Share, Share]], Field(min_length=1)]


class Action(BaseModel):
    tool: Literal["box", "include", "exclude", "keep", "drop", "paint", "erase"]
    radius: Annotated[FiniteFloat, Field(ge=0)]
    points: Points


class Edits(BaseModel):
    photo: str
    actions: list[Action]


class Spot(BaseModel):
    """Where the detail stage's magnifier points, or the corners of what the editor has in view."""

    photo: str
    points: Points
    scale: Annotated[FiniteFloat, Field(gt=0)] = 1  # pixels of the screen to one of the photo

    @property
    def window(self) -> Window | None:
        return _between(self.points[0], self.points[-1])


def actions_on(text: str | None, photo: str | None) -> list[Action]:
    if not text:
        return []
    if len(str(text)) > MAX_BYTES:
        raise SE2NetError(TOO_MANY)
    try:
        edits = Edits.model_validate_json(text)
    except ValidationError:
        raise SE2NetError("the edits cannot be read: clear them") from None
    if edits.photo != photo:
        return []
    if len(edits.actions) > MAX_EDITS or sum(len(action.points) for action in edits.actions) > MAX_POINTS:
        raise SE2NetError(TOO_MANY)
    return edits.actions


def play(actions: list[Action]) -> Selection:
    """The selection that a list of actions ends in."""
    box, edits = None, list[Edit]()
    for action in actions:
        first = action.points[0]
        if action.tool in ("paint", "erase"):
            edits.append(Stroke(action.tool == "paint", min(action.radius, MAX_RADIUS), tuple(action.points)))
        elif action.tool in ("include", "exclude"):
            edits.append(Click(action.tool == "include", first))
        elif action.tool == "drop":
            edits.append(Pick("drop", first))
        elif action.tool == "keep":  # the first takes away all the others, and each further one brings one back
            has_kept = any(isinstance(edit, Pick) and edit.verb == "only" for edit in edits)
            edits.append(Pick("add" if has_kept else "only", first))
        elif drawn := _between(first, action.points[-1]):
            box, edits = drawn, [edit for edit in edits if isinstance(edit, Stroke)]
    return Selection(box, edits=tuple(edits))


def spot_on(text: str, photo: str | None) -> Spot | None:
    try:
        spot = Spot.model_validate_json(text)
    except ValidationError:
        return None
    return spot if spot.photo == photo else None


def _between(first: Point, second: Point) -> Window | None:
    (left, right), (top, bottom) = (sorted(pair) for pair in zip(first, second, strict=True))
    return Window(left, top, right, bottom) if right > left and bottom > top else None
