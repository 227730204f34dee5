"""Changes to a mask's edge that a user asks for: hard, grown, feathered, and a sticker's outline."""

import math

import cv2
import numpy as np
from PIL import Image, ImageFilter

from se2net.image.maps import disc, distance_to
from se2net.image.photo import to_uint8

SOFT_GROWTH = 8  # up to this many pixels, growing keeps hair and soft edges. Beyond it, that would be slow
STRAND = 0.004  # of the object's longer side: a part under twice this wide is a stray hair, and gets no outline


def hardened(alpha: np.ndarray, threshold: float) -> np.ndarray:
    return cv2.threshold(alpha, threshold * 255, 255, cv2.THRESH_BINARY)[1]


def grown(alpha: np.ndarray, pixels: float) -> np.ndarray:
    """Move the edge outwards, or inwards if `pixels` is negative. A side that the frame cuts stays where it is."""
    if pixels < 0:
        return ~grown(~alpha, -pixels)
    if pixels > SOFT_GROWTH:
        return np.maximum(alpha, _within(alpha > 127, pixels))
    whole, part = math.floor(pixels), pixels % 1
    less = cv2.dilate(alpha, disc(whole)) if whole else alpha
    return cv2.addWeighted(less, 1 - part, cv2.dilate(alpha, disc(whole + 1)), part, 0) if part else less


def feathered(alpha: np.ndarray, pixels: float) -> np.ndarray:
    return np.asarray(Image.fromarray(alpha).filter(ImageFilter.GaussianBlur(pixels / 2))) if pixels else alpha


def sticker(alpha: np.ndarray, width: float) -> np.ndarray:
    """The alpha of the object's body with a rim of that width."""
    solid = (alpha > 127).view(np.uint8)
    strand = min(max(round(STRAND * max(cv2.boundingRect(solid)[2:])), 1), math.ceil(width / 4), SOFT_GROWTH)
    body = cv2.morphologyEx(solid, cv2.MORPH_OPEN, disc(strand))
    rim = _within((body if body.any() else solid) > 0, width)  # a line drawing is all strands
    # Blurring and sharpening again smooths the steps that the body's pixels leave on the rim.
    levels = (np.arange(256) / 255 - 0.5) * max(width / 3, 1) + 0.5
    return cv2.LUT(feathered(rim, width / 3), to_uint8(levels.clip(0, 1)))


def _within(area: np.ndarray, pixels: float) -> np.ndarray:
    """Antialiased uint8 alpha of all that lies within that distance of a bool area."""
    reach = distance_to(area, exact=True)
    np.subtract(pixels + 1, reach, out=reach)
    return to_uint8(reach.clip(0, 1, out=reach))
