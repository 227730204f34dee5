"""What a visitor has chosen on the page."""

from dataclasses import dataclass, replace

from PIL import ImageColor

from se2net.cutout.selection import Point, Selection
from se2net.cutout.style import BLUR, Style
from se2net.errors import SE2NetError
from se2net.image import Photo, Window
from se2net.refine.crf import CrfSettings
from se2net.refine.edge_guided import EdgeSettings
from se2net.server.edits import actions_on, play, spot_on
from se2net.settings import Settings


@dataclass(frozen=True)
class Options:
    """The values of the controls that one photo, a batch and a clip all have."""

    model: str
    detail: bool
    crf: bool
    edge_guided: bool
    largest: bool
    background: str
    colour: str
    picture: str | None
    hard: bool
    threshold: float
    crop: bool
    size: str
    margin: float
    centre: bool
    shadow: bool
    grow: float
    feather: float
    invert: bool
    outline: float
    outline_colour: str
    format: str
    quality: int

    def toggles(self) -> Settings:
        """The steps after the network, with the refinements at their default settings."""
        crf, guide = CrfSettings() if self.crf else None, EdgeSettings() if self.edge_guided else None
        return Settings(crf, guide, self.detail, Selection(largest=self.largest))

    def style(self, picture: Photo | None) -> Style:
        """`picture` is the background picture, once it is read."""
        background = BLUR if self.background == "Blurred" else picture
        return Style.from_options(
            _picked(self.colour) if self.background == "Colour" else background,
            self.crop,
            self.threshold if self.hard else None,
            size=((self.size or "").strip() or None) if self.crop else None,
            margin=(self.margin / 100 or None) if self.crop else None,  # with none given, a shadow gets room
            centre=self.centre,
            shadow=self.shadow,
            grow=self.grow,
            feather=self.feather,
            invert=self.invert,
            outline=self.outline,
            outline_colour=_picked(self.outline_colour),
        )


@dataclass(frozen=True)
class Choices(Options):
    """The value of every control under "One photo"."""

    photo: str | None
    tool: str
    ghost: bool
    view: str  # JSON from editor.js: the photo's path, and what is in view
    edits: str  # JSON from edit.js: the photo's path, and a list of actions
    mask: str | None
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
    loupe: str  # how many pixels a side that magnifier has room for
    truth: str | None
    other_model: str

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
        return replace(play(actions_on(self.edits, self.photo)), largest=self.largest)

    def magnified(self) -> Point | None:
        spot = spot_on(self.spot, self.photo)
        return spot.points[0] if spot else None

    def in_view(self) -> tuple[Window, float] | None:
        """The window that the editor shows and its scale there, unless the preview is sharp enough."""
        view = spot_on(self.view, self.photo)
        return (view.window, view.scale) if view and view.window else None

    def action_count(self) -> int:
        return len(actions_on(self.edits, self.photo))


def _picked(colour: str) -> str:
    """The colour picker gives hex, rgba() with fractions, or hsl(). A visitor's text is never taken for a path."""
    try:
        if colour.startswith("rgb"):
            levels = [round(float(part)) for part in colour.partition("(")[2].rstrip(")").split(",")[:3]]
        else:
            levels = list(ImageColor.getrgb(colour)[:3])
        red, green, blue = levels
        return "#" + bytes([red, green, blue]).hex()
    except (ValueError, AttributeError, OverflowError):
        raise SE2NetError(f"{colour!r} is not a colour") from None
