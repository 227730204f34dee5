"""Colour profiles. A photo keeps its own; only what is shown to the network or the page becomes sRGB."""

import io
import struct
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()

# The D50 XYZ of red, green and blue, by ITU-T H.273 code: BT.2020 and Display P3.
_PRIMARIES = {
    9: ((0.67348, 0.27904, -0.00193), (0.16566, 0.67534, 0.02998), (0.12506, 0.04562, 0.79685)),
    12: ((0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407)),
}


def profile_of_primaries(code: int) -> bytes | None:
    """An ICC profile for a HEIC or AVIF that only names wide-gamut primaries: sRGB's, with those primaries."""
    if code not in _PRIMARIES:
        return None
    profile = bytearray(SRGB)
    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), _PRIMARIES[code], strict=True):
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in xyz))
    return bytes(profile).replace("sRGB".encode("utf-16-be"), "Wide".encode("utf-16-be"))


@lru_cache(8)
def colour_space(profile: bytes | None) -> str | None:
    """Name a profile's space: "RGB", "GRAY" or "CMYK". None for a damaged profile, which viewers ignore too."""
    if not profile:
        return None
    try:
        space = ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile.xcolor_space.strip()
        # One that is cut off may open, and fail only when it is used.
        ImageCms.buildTransform(io.BytesIO(profile), io.BytesIO(SRGB), "L" if space == "GRAY" else space, "RGB")
        if space == "RGB":
            ImageCms.buildTransform(io.BytesIO(SRGB), io.BytesIO(profile), "RGB", "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None
    return space


def convert(image: Image.Image, source: bytes | None, target: bytes | None) -> np.ndarray:
    """The same colours as (H, W, 3) RGB values in the `target` profile. None means sRGB."""
    if source == target:
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    profiles = io.BytesIO(source or SRGB), io.BytesIO(target or SRGB)
    return np.asarray(ImageCms.profileToProfile(image, *profiles, outputMode="RGB"))
