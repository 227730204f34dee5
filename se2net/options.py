"""Every option of a prediction, declared once.

The shell's flags, the HTTP route's fields and the resume key are made from these classes, and Python's functions take
them as keywords. `Request.from_options` and `Style.from_options` check the values.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, TypedDict

if TYPE_CHECKING:  # so that `se2net --help` does not wait for NumPy
    from se2net.cutout.style import Background, Colour
    from se2net.image import Source

Numbers = Sequence[float] | str  # or text such as "10,20"
Points = Sequence[Numbers] | None
Kind = Literal["cutout", "mask", "edge", "stages", "figure", "coco"]


class Option(NamedTuple):
    help: str
    text: Any = bool  # its type in the shell and over HTTP
    default: object = None
    metavar: str | None = None


def switch(help: str, default: bool = False) -> Option:
    return Option(help, bool, default)


def points(help: str) -> Option:
    return Option(f"{help} May be repeated.", list[str], metavar="X,Y")


class Refining(TypedDict, total=False):
    crf: Annotated[bool, switch("Refine with a dense CRF.")]
    edge_guided: Annotated[bool, switch("Refine along the predicted edge.")]


class Choosing(TypedDict, total=False):
    detail: Annotated[bool, switch("Find the outline at the photo's own resolution.", True)]
    box: Annotated[Numbers | None, Option("Take the object in this box.", str, metavar="X0,Y0,X1,Y1")]
    include: Annotated[Points, points("Add the thing here, as SAM 2.1 sees it.")]
    exclude: Annotated[Points, points("Take the thing here away, as SAM 2.1 sees it.")]
    keep: Annotated[Points, points("Keep only the separate object here.")]
    drop: Annotated[Points, points("Drop the separate object here.")]
    largest: Annotated[bool, switch("Keep the largest object alone.")]
    mask: Annotated["Source | None", Option("Use this mask instead of finding one.", Path)]


class Backing(TypedDict, total=False):
    background: Annotated["Background", Option('A colour, "blur" or a picture.', str, "transparent")]
    crop: Annotated[bool, switch("Trim the cut-out to the object.")]
    threshold: Annotated[float | None, Option("Make the edge hard at this level, such as 0.5.", float)]


class Look(TypedDict, total=False):
    size: Annotated[tuple[int, int] | str | None, Option("Fit the object to this canvas.", str, metavar="WxH")]
    margin: Annotated[float | str | None, Option("Room on each side, as a share of the canvas's side: 8%.", str)]
    centre: Annotated[bool, switch("Centre even an object that the photo's frame cut.")]
    shadow: Annotated[bool, switch("Add a soft shadow.")]
    grow: Annotated[float, Option("Move the edge outwards, or inwards if negative.", float, 0, "PX")]
    feather: Annotated[float, Option("Soften the edge over this many pixels to each side.", float, 0, "PX")]
    invert: Annotated[bool, switch("Keep the background, and clear the object.")]
    outline: Annotated[float, Option("Draw a sticker's outline of this width.", float, 0, "PX")]
    outline_colour: Annotated["Colour | str", Option("The outline's colour.", str, "white", "COLOUR")]


class Saving(TypedDict, total=False):
    output: Annotated[Kind, Option("What to write.", Kind, "cutout")]
    format: Annotated[str | None, Option("PNG, unless the file's name says.", Literal["png", "webp", "jpg", "jpeg"])]
    quality: Annotated[int | None, Option("1 to 100, for a small WebP or JPEG.", int)]


def _declared(*classes: type) -> dict[str, Option]:
    return {name: hint.__metadata__[0] for one in classes for name, hint in one.__annotations__.items()}


FINDING, STYLING, SAVING = _declared(Refining, Choosing), _declared(Backing, Look), _declared(Saving)
GROUPS = {"Finding the object": FINDING, "The cut-out's look": STYLING, "The file": SAVING}
OPTIONS = FINDING | STYLING | SAVING


def those_of(group: Mapping[str, Option], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that belong to one group of options."""
    return {name: value for name, value in values.items() if name in group}
