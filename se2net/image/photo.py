"""A photo in memory, and the ways to cut and resize one."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from se2net.image import colour

MAX_PIXELS = 120_000_000
Size = tuple[int, int]  # width and height


class Window(NamedTuple):
    """A rectangle in shares of a photo's width and height, so that it fits the photo at any size."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    def slices(self, size: Size) -> tuple[slice, slice]:
        """Its rows and columns in a picture of that size: one of each at least."""
        width, height = size
        x, y = min(round(self.left * width), width - 1), min(round(self.top * height), height - 1)
        return slice(y, max(round(self.bottom * height), y + 1)), slice(x, max(round(self.right * width), x + 1))

    def grown(self, share: float) -> "Window":
        """With a margin of that share of its own sides, as far as the photo goes."""
        dx, dy = share * (self.right - self.left), share * (self.bottom - self.top)
        return Window(max(self.left - dx, 0), max(self.top - dy, 0), min(self.right + dx, 1), min(self.bottom + dy, 1))

    def locate(self, x: float, y: float) -> tuple[float, float]:
        """A point of the photo, in shares of this window."""
        return (x - self.left) / (self.right - self.left), (y - self.top) / (self.bottom - self.top)

    def inside(self, outer: "Window") -> "Window":
        """This window, in shares of a larger one."""
        return Window(*outer.locate(self.left, self.top), *outer.locate(self.right, self.bottom))

    def outside(self, outer: "Window") -> "Window":
        """The reverse of `inside`: this window of a larger one, in shares of the photo."""
        return self.inside(WHOLE.inside(outer))

    def paste(self, values: np.ndarray, size: Size) -> np.ndarray:
        """A map of this window as a map of the whole, at `size`: bilinear inside the window, and zero outside."""
        if self == WHOLE:
            return cv2.resize(values, size)
        whole, window = np.zeros(size[::-1], values.dtype), self.slices(size)
        whole[window] = cv2.resize(values, whole[window].shape[::-1])
        return whole


WHOLE = Window(0, 0, 1, 1)


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright 8-bit picture."""

    rgb: np.ndarray  # (H, W, 3) uint8, in the colours of `profile`
    alpha: np.ndarray | None = None  # (H, W) uint8, where the picture has transparency
    profile: bytes | None = None  # an RGB ICC profile; None means sRGB
    dpi: tuple[float, float] | None = None
    notes: tuple[str, ...] = ()  # what its file holds and these pixels do not

    @property
    def size(self) -> Size:
        return self.rgb.shape[1], self.rgb.shape[0]

    def resized(self, size: Size) -> "Photo":
        if size == self.size:
            return self
        alpha = None if self.alpha is None else resample(self.alpha, size)
        return replace(self, rgb=resample(self.rgb, size), alpha=alpha)

    def within(self, side: int) -> "Photo":
        """This photo, reduced if a side is longer than `side`."""
        return self.resized(fit(self.size, side))

    def cropped(self, window: Window) -> "Photo":
        part = window.slices(self.size)
        return replace(self, rgb=self.rgb[part], alpha=None if self.alpha is None else self.alpha[part])

    def shown(self, alpha: np.ndarray) -> np.ndarray:
        """A uint8 mask of this photo, less what is transparent in the photo itself."""
        return alpha if self.alpha is None else np.minimum(alpha, self.alpha)

    def to_srgb(self, backdrop: int | None = None) -> np.ndarray:
        """(H, W, 3) sRGB, with a grey level behind what is transparent: by default, that of `backdrop_for`."""
        rgb = colour.convert(Image.fromarray(self.rgb), self.profile, None) if self.profile else self.rgb
        if self.alpha is None:
            return rgb
        level = backdrop_for(rgb, self.alpha) if backdrop is None else backdrop
        canvas = Image.new("RGB", self.size, (level,) * 3)
        canvas.paste(Image.fromarray(rgb), mask=Image.fromarray(self.alpha))
        return np.asarray(canvas)


def backdrop_for(rgb: np.ndarray, alpha: np.ndarray) -> int:
    """The grey level to put behind what is transparent: white, or mid-grey behind a pale object."""
    return 120 if min(cv2.mean(rgb, cv2.inRange(alpha, np.array(128), np.array(255)))[:3]) > 160 else 255


def fit(size: Size, side: int) -> Size:
    """`size`, reduced in proportion if it is longer than `side`."""
    return scaled(size, min(side / max(size), 1))


def scaled(size: Size, scale: float) -> Size:
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def resample(pixels: np.ndarray, size: Size) -> np.ndarray:
    """Resize uint8 with Pillow's antialiased bilinear filter, the one that the networks are trained on."""
    while pixels.shape[1] >= 4 * size[0] and pixels.shape[0] >= 4 * size[1]:  # the same to the eye, and far quicker
        pixels = halved(pixels)
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))


def halved(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels, scaled((pixels.shape[1], pixels.shape[0]), 0.5))


def shrink(pixels: np.ndarray, size: Size) -> np.ndarray:
    """Resize quickly and crisply: halve while that fits, then interpolate."""
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        pixels = halved(pixels)
    return cv2.resize(pixels, size)


def to_uint8(values: np.ndarray) -> np.ndarray:
    """A map in 0..1 as uint8."""
    return cv2.convertScaleAbs(values, alpha=255).reshape(values.shape)
