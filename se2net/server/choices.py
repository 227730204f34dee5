"""What a visitor has chosen on the page."""

from dataclasses import dataclass, replace

from PIL import ImageColor

from se2net.cutout.selection import Point, Selection
from se2net.errors import SE2NetError
from se2net.image import Window
from se2net.refine.crf import CrfSettings
from se2net.refine.edge_guided import EdgeSettings
from se2net.server.edits import actions_on, play, spot_on
from se2net.settings import Settings


@dataclass(frozen=True)
class Choices:
    """The value of every control."""

    photo: str | None
    model: str
    detail: bool
    crf: bool
    edge_guided: bool
    tool: str
    ghost: bool
    view: str  # JSON from editor.js: the photo's path, and what is in view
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
