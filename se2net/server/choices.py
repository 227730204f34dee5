"""What a visitor has chosen on the page."""

from dataclasses import dataclass

from PIL import ImageColor

from se2net.errors import SE2NetError
from se2net.refine import Settings
from se2net.refine.crf import CrfSettings, is_installed


@dataclass(frozen=True)
class Choices:
    """The value of every control."""

    photo: str | None
    model: str
    crf: bool
    edge_guided: bool
    background: str
    colour: str
    picture: str | None
    hard: bool
    threshold: float
    crop: bool
    format: str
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
    truth: str | None
    other_model: str

    @property
    def hard_threshold(self) -> float | None:
        return self.threshold if self.hard else None

    def settings(self, every_step: bool = False) -> Settings:
        """As the toggles say; or with `every_step`, all of Algorithm 1."""
        crf = CrfSettings(
            self.smooth_distance,
            self.smooth_weight,
            self.colour_distance,
            self.colour_range,
            self.colour_weight,
            int(self.iterations),
        )
        use_crf = is_installed() if every_step else self.crf
        return Settings(crf if use_crf else None, every_step or self.edge_guided, int(self.box), self.edge_threshold)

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
