"""How a cut-out is presented: its background, its edge and its canvas."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Real

from PIL import ImageColor

from se2net.errors import SE2NetError, TooLarge
from se2net.image import MAX_PIXELS, Photo, Source, read_photo
from se2net.image.photo import Size, fit

Colour = tuple[int, ...]
Background = Source | Colour | None
BLUR = "blur"
MAX_EDGE = 1000  # pixels that an edge may be grown, feathered or outlined
SHADOW_MARGIN = 0.06  # room for a shadow, where a framed cut-out is given no margin


@dataclass(frozen=True)
class Style:
    background: Photo | Colour | str | None = None  # the one str is BLUR; None is transparent
    crop: bool = False
    threshold: float | None = None
    size: Size | None = None
    margin: float = 0.0  # on each side, as a share of the canvas's side
    shadow: bool = False
    centre: bool = False  # even an object that the frame cut
    grow: float = 0.0  # in pixels of the photo, as `feather` is
    feather: float = 0.0
    invert: bool = False
    outline: float = 0.0  # in pixels of the finished picture
    outline_colour: Colour = (255, 255, 255)

    @classmethod
    def from_options(
        cls,
        background: Background = None,
        crop: bool = False,
        threshold: float | None = None,
        *,
        size: Size | str | None = None,
        margin: float | str | None = None,
        centre: bool = False,
        shadow: bool = False,
        grow: float = 0,
        feather: float = 0,
        invert: bool = False,
        outline: float = 0,
        outline_colour: Colour | str = "white",
    ) -> "Style":
        """Check a user's options, and resolve a colour's name or a picture's path. A size or a margin crops."""
        if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < 1):
            raise SE2NetError(f"the threshold must lie between 0 and 1, not {threshold!r}")
        crop = crop or size is not None or margin is not None
        return cls(
            background=_background(background),
            crop=crop,
            threshold=threshold,
            size=None if size is None else _size(size),
            margin=SHADOW_MARGIN * (shadow and crop) if margin is None else _margin(margin),
            shadow=shadow,
            centre=centre,
            grow=_pixels("grow", grow, -MAX_EDGE),
            feather=_pixels("feather", feather, 0),
            invert=invert,
            outline=_pixels("outline", outline, 0),
            outline_colour=_outline_colour(outline_colour),
        )

    @property
    def of_the_mask(self) -> "Style":
        """The part of this style that also applies to a mask."""
        return Style(threshold=self.threshold, grow=self.grow, feather=self.feather, invert=self.invert)

    @property
    def uncropped(self) -> "Style":
        return replace(self, crop=False, size=None)

    def reduced(self, scale: float, side: int) -> "Style":
        """This style for a copy of the photo at that scale, on a canvas whose longer side is `side` at most."""
        size = self.size and fit(self.size, side)
        outline = self.outline * (size[0] / self.size[0] if size and self.size else scale)
        return replace(self, size=size, grow=self.grow * scale, feather=self.feather * scale, outline=outline)


def named_background(name: str) -> Colour | str | None:
    """Resolve "transparent", "blur" or a colour. It never takes text for a path, so a visitor's is safe."""
    if name in (BLUR, "transparent"):
        return BLUR if name == BLUR else None
    try:
        colour = _named_colour(name)
    except ValueError:
        raise SE2NetError(f"background {name[:200]!r} is not a colour, a picture or {BLUR!r}") from None
    return _colour(colour)


def _named_colour(name: str) -> Colour:
    """A CSS colour. Six hexadecimal digits need no #, which a URL and a shell would both take for something else."""
    return ImageColor.getrgb(f"#{name}" if re.fullmatch("[0-9a-fA-F]{6}", name) else name)


def _outline_colour(given: Colour | str) -> Colour:
    try:
        levels = _colour(_named_colour(given) if isinstance(given, str) else given)
    except (TypeError, ValueError):
        levels = None
    if levels is None:
        raise SE2NetError(f"the outline's colour must be an opaque colour, not {repr(given)[:60]}")
    return levels


def _pixels(name: str, value: float, least: int) -> float:
    if not (isinstance(value, Real) and least <= value <= MAX_EDGE):
        raise SE2NetError(f"{name} must be {least} to {MAX_EDGE} pixels, not {repr(value)[:60]}")
    return float(value)


def _background(background: Background) -> Photo | Colour | str | None:
    if isinstance(background, tuple):
        return _colour(background)
    if isinstance(background, str):
        try:
            return named_background(background)
        except SE2NetError:
            if not os.path.exists(background):
                raise
    return None if background is None else read_photo(background)


def _colour(levels: Colour) -> Colour | None:
    if len(levels) not in (3, 4) or not all(isinstance(level, Real) and 0 <= level <= 255 for level in levels):
        raise SE2NetError(f"a background colour is three levels in 0..255, not {levels}")
    if levels[3:] not in ((), (0,), (255,)):
        raise SE2NetError("a background colour is opaque or wholly transparent, not translucent")
    return None if levels[3:] == (0,) else tuple(map(int, levels[:3]))


def _size(size: Size | str) -> Size:
    text = "x".join(map(str, size)) if isinstance(size, Iterable) and not isinstance(size, str) else str(size)
    if not (found := re.fullmatch(r"\s*([1-9]\d{0,8})\s*[xX×]\s*([1-9]\d{0,8})\s*", text)):
        raise SE2NetError(f"a size is WIDTHxHEIGHT in pixels, such as 2000x2000, not {text[:40]!r}")
    return checked_canvas((int(found[1]), int(found[2])))


def checked_canvas(size: Size) -> Size:
    if size[0] * size[1] > MAX_PIXELS or max(size) > 65_500:
        limits = f"{MAX_PIXELS // 10**6} megapixels and 65,500 pixels a side"
        raise TooLarge(f"a canvas of {size[0]}×{size[1]} is beyond the limit of {limits}")
    return size


def _margin(margin: float | str) -> float:
    text = str(margin).strip()
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = -1
    if not 0 <= share <= 0.45:
        raise SE2NetError(f"a margin is 0% to 45% of the canvas's side, such as 8% or 0.08, not {text[:40]!r}")
    return share
