"""How a cut-out is presented: its background, its edge and its canvas."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

from PIL import ImageColor

from se2net.errors import SE2NetError, TooLarge
from se2net.image import MAX_PIXELS, Photo, Source, read_photo
from se2net.image.photo import Size

Colour = tuple[int, ...]
Background = Source | Colour | None
BLUR = "blur"
SHADOW_MARGIN = 0.06  # room for a shadow, where a framed cut-out is given no margin


@dataclass(frozen=True)
class Style:
    background: Photo | Colour | str | None = None  # the one str is BLUR; None is transparent
    crop: bool = False
    threshold: float | None = None
    size: Size | None = None
    margin: float = 0.0  # on each side, as a share of the canvas's side
    shadow: bool = False

    @classmethod
    def from_options(
        cls,
        background: Background = None,
        crop: bool = False,
        threshold: float | None = None,
        size: Size | str | None = None,
        margin: float | str | None = None,
        shadow: bool = False,
    ) -> "Style":
        """Check a user's options, and resolve a colour's name or a picture's path. A size or a margin crops."""
        if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold < 1):
            raise SE2NetError(f"the threshold must lie between 0 and 1, not {threshold!r}")
        crop = crop or size is not None or margin is not None
        share = SHADOW_MARGIN * (shadow and crop) if margin is None else _margin(margin)
        return cls(_background(background), crop, threshold, None if size is None else _size(size), share, shadow)


def named_background(name: str) -> Colour | str | None:
    """Resolve "transparent", "blur" or a colour. It never takes text for a path, so a visitor's is safe."""
    if name in (BLUR, "transparent"):
        return BLUR if name == BLUR else None
    try:
        colour = ImageColor.getrgb(name)
    except ValueError:
        raise SE2NetError(f"background {name[:200]!r} is not a colour, a picture or {BLUR!r}") from None
    return _colour(colour)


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
