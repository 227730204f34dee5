"""What a person says about which objects they want. Places are fractions of the photo's width and height."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from se2net.errors import SE2NetError
from se2net.image.photo import Size, Window

Point = tuple[float, float]
MAX_CLICKS = 60  # for one photo: each can cost as much as the detail stage


@dataclass(frozen=True)
class Stroke:
    keep: bool  # or erase
    radius: float  # a fraction of the photo's width
    points: tuple[Point, ...]


@dataclass(frozen=True)
class Click:
    """It adds or removes the thing that SAM 2.1 sees at a point."""

    include: bool
    point: Point


@dataclass(frozen=True)
class Pick:
    """A click with no SAM, which can only choose among objects that are already apart."""

    verb: Literal["only", "add", "drop"]
    point: Point


Edit = Stroke | Click | Pick


@dataclass(frozen=True)
class Selection:
    """The empty one takes all that the network finds."""

    box: Window | None = None
    keep: tuple[Point, ...] = ()
    drop: tuple[Point, ...] = ()
    largest: bool = False
    edits: tuple[Edit, ...] = ()  # in order, each made on the finished result of those before it

    def __post_init__(self) -> None:
        if sum(isinstance(edit, Click) for edit in self.edits) > MAX_CLICKS:
            raise SE2NetError(f"a photo takes {MAX_CLICKS} clicks at most")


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
