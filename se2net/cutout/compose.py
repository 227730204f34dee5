"""From a photo and its mask to a cut-out: alpha, foreground colour and background."""

import os
from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageOps

from se2net.cutout.upsample import local_mean
from se2net.errors import SE2NetError
from se2net.image import Photo, Source, colour, fit, read_photo, to_uint8

Colour = tuple[int, ...]
Background = Source | Colour | None
BLUR = "blur"
FAINT = 0.04  # less alpha than this is invisible, yet would keep the removed background's colours in the file
MEANS_SIDE = 768  # local mean colours are smooth, so they are found at this size
CHUNK = 1_000_000  # pixels in float32 at one time


@dataclass(frozen=True)
class Style:
    background: Photo | Colour | str | None = None  # the one str is BLUR; None is transparent
    crop: bool = False
    threshold: float | None = None

    @classmethod
    def from_options(cls, background: Background, crop: bool, threshold: float | None) -> "Style":
        """Checked, with a colour's name or a picture's path resolved."""
        if threshold is not None and not 0 < threshold < 1:
            raise SE2NetError(f"the threshold must lie between 0 and 1, not {threshold}")
        return cls(_resolve(background), crop, threshold)


def _resolve(background: Background) -> Photo | Colour | str | None:
    if isinstance(background, tuple):
        if len(background) != 3 or not all(0 <= level <= 255 for level in background):
            raise SE2NetError(f"a background colour is three levels in 0..255, not {background}")
        return tuple(map(int, background))
    if isinstance(background, str):
        if background in (BLUR, "transparent"):
            return BLUR if background == BLUR else None
        try:
            return ImageColor.getrgb(background)[:3]
        except ValueError:
            if not os.path.exists(background):
                raise SE2NetError(f"background {background!r} is not a colour, a file or {BLUR!r}") from None
    return None if background is None else read_photo(background)


def cut_out(photo: Photo, mask: np.ndarray, style: Style) -> Photo:
    """The result keeps the photo's colour profile. Where its alpha is 0, its colour is 0."""
    alpha = _alpha(mask, style.threshold)
    window: tuple[slice, slice] = np.s_[:, :]
    if style.crop and alpha.any():
        x, y, width, height = cv2.boundingRect(alpha)
        window = np.s_[y : y + height, x : x + width]
    rgb = foreground(photo.rgb[window], alpha[window])
    if photo.alpha is not None:  # a pixel that came in translucent has no old background in it
        pure = (photo.alpha[window] < 255) & (alpha[window] > 0)
        rgb[pure] = photo.rgb[window][pure]
    if style.background is None:
        return Photo(rgb, alpha[window], photo.profile)
    size = rgb.shape[1], rgb.shape[0]
    if isinstance(style.background, str):
        canvas = Image.fromarray(_blurred(photo, alpha)[window])
    elif isinstance(style.background, Photo):
        picture = style.background
        filled = ImageOps.fit(Image.fromarray(replace(picture, profile=None).to_srgb()), size)
        canvas = Image.fromarray(colour.convert(filled, picture.profile, photo.profile))
    else:
        levels = colour.convert(Image.new("RGB", (1, 1), style.background), None, photo.profile)
        canvas = Image.new("RGB", size, tuple(levels[0, 0].tolist()))
    canvas.paste(Image.fromarray(rgb), mask=Image.fromarray(alpha[window]))
    return Photo(np.asarray(canvas), None, photo.profile)


def _alpha(mask: np.ndarray, threshold: float | None) -> np.ndarray:
    if threshold is not None:
        return (mask > threshold).astype(np.uint8) * 255
    levels = np.interp(
        np.arange(256) / 255, [FAINT, 2 * FAINT, 1 - 2 * FAINT, 1 - FAINT], [0, 2 * FAINT, 1 - 2 * FAINT, 1]
    )
    return cv2.LUT(to_uint8(mask), to_uint8(levels))


def foreground(rgb: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """The object's own colours: the old background is taken out of soft pixels, and clear pixels are black.

    This is the update of Forte and Pitié's blur fusion (ICIP 2021), F + α(I − αF − (1 − α)B), where F and B
    are the mean colours of the object and of the background nearby.
    """
    size = rgb.shape[1], rgb.shape[0]
    small, weight = _reduced(rgb, MEANS_SIDE), _reduced(alpha, MEANS_SIDE) / 255
    front, back = (cv2.resize(_bytes(local_mean(small, _purity(w))), size) for w in (weight, 1 - weight))
    result = cv2.copyTo(rgb, alpha)
    rows = max(CHUNK // size[0], 1)
    for top in range(0, size[1], rows):
        band = np.s_[top : top + rows]
        soft = np.nonzero((alpha[band] > 0) & (alpha[band] < 255))
        a, f = alpha[band][soft][:, None] / np.float32(255), front[band][soft]
        result[band][soft] = _bytes(f + a * (rgb[band][soft] - a * f - (1 - a) * back[band][soft]))
    return result


def _blurred(photo: Photo, alpha: np.ndarray) -> np.ndarray:
    """The background out of focus. The object is filled in first, or it would glow around its own outline."""
    small = _reduced(replace(photo, profile=None).to_srgb(), 400)
    behind = 1 - _reduced(alpha, 400) / 255
    filled = small * behind[..., None] + local_mean(small, _purity(behind)) * (1 - behind[..., None])
    return cv2.resize(_bytes(cv2.GaussianBlur(filled, (0, 0), max(small.shape) / 70)), photo.size)


def _purity(share: np.ndarray) -> np.ndarray:
    """A weight that all but ignores mixed pixels, which would tint each side's mean with the other's colour."""
    return (share * 10 - 9).clip(0) ** 2 + 1e-5 * share


def _reduced(pixels: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(pixels, fit((pixels.shape[1], pixels.shape[0]), side), interpolation=cv2.INTER_AREA).astype(
        np.float32
    )


def _bytes(levels: np.ndarray) -> np.ndarray:
    return (levels + 0.5).clip(0, 255).astype(np.uint8)
