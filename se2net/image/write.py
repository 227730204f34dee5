"""Every image is encoded here."""

import io
import os
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from se2net.errors import SE2NetError
from se2net.files import atomic_write
from se2net.image.photo import Photo, to_uint8

LONGEST_SIDE = {"png": 2**31 - 1, "webp": 16_383, "jpg": 65_500}
NO_ALPHA_IN_JPEG = "a jpg file cannot be transparent: choose a background, or png or webp"


def format_of(name: str) -> str:
    """Tell "png", "webp" or "jpg" from a format's name or a file's suffix."""
    kind = str(name).lower().lstrip(".").replace("jpeg", "jpg")
    if kind not in LONGEST_SIDE:
        raise SE2NetError(f"cannot write {name!r}: the formats are {', '.join(LONGEST_SIDE)}")
    return kind


def check_quality(kind: str, quality: int | None) -> None:
    if quality is not None and kind == "png":
        raise SE2NetError("a png file is always lossless: a quality needs webp or jpg")
    if quality is not None and not (isinstance(quality, Integral) and 1 <= quality <= 100):
        raise SE2NetError(f"the quality must be a whole number between 1 and 100, not {quality!r}")


def to_image(pixels: np.ndarray | Photo) -> Image.Image:
    """Make a PIL image of a photo, uint8 pixels or a map in 0..1. Its only metadata are a photo's profile and DPI."""
    if isinstance(pixels, np.ndarray):
        return Image.fromarray(pixels if pixels.dtype == np.uint8 else to_uint8(pixels))
    image = Image.fromarray(pixels.rgb)
    if pixels.alpha is not None:
        image.putalpha(Image.fromarray(pixels.alpha))
    if pixels.profile:
        image.info["icc_profile"] = pixels.profile
    if pixels.dpi:
        image.info["dpi"] = pixels.dpi
    return image


def encode(
    pixels: np.ndarray | Photo, kind: str = "png", quality: int | None = None, dpi: tuple[float, float] | None = None
) -> bytes:
    """Encode a "png", "webp" or "jpg" file, with no EXIF. A WebP is lossless unless a quality is given."""
    image = to_image(pixels)
    check_quality(kind, quality)
    if max(image.size) > LONGEST_SIDE[kind]:
        raise SE2NetError(f"a {kind} file holds {LONGEST_SIDE[kind]} pixels a side at most: use png")
    if kind == "jpg" and image.mode == "RGBA":
        raise SE2NetError(NO_ALPHA_IN_JPEG)
    file = io.BytesIO()
    metadata: dict[str, Any] = {name: image.info[name] for name in ("icc_profile", "dpi") if name in image.info}
    if dpi:
        metadata["dpi"] = dpi
    if kind == "png":
        image.save(file, "PNG", compress_level=1, **metadata)
    elif kind == "jpg" and quality:
        image.save(file, "JPEG", quality=quality, optimize=True, **metadata)
    elif kind == "jpg":
        image.save(file, "JPEG", quality=95, subsampling=0, **metadata)
    elif quality:
        image.save(file, "WEBP", quality=quality, method=2, **metadata)
    else:  # exact, or colour would come back under alpha 0
        image.save(file, "WEBP", lossless=True, exact=True, quality=0, method=0, **metadata)
    return file.getvalue()


def encode_preview(pixels: np.ndarray | Photo) -> bytes:
    """Encode a small, lossy WebP for the page to show."""
    image = to_image(pixels)
    image.save(file := io.BytesIO(), "WEBP", icc_profile=image.info.get("icc_profile"), quality=88, method=0)
    return file.getvalue()


def write_image(pixels: np.ndarray | Photo, path: str | os.PathLike[str]) -> None:
    """Write a PNG, WebP or JPEG, as the suffix says: whole or not at all."""
    atomic_write(Path(path), encode(pixels, format_of(Path(path).suffix)))
