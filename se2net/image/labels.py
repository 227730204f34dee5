"""Masks, read as their makers mean them. docs/training.md lists the kinds."""

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from se2net.errors import SE2NetError
from se2net.image.photo import Size, resample
from se2net.image.read import DEEP_MODES, Source, decode, opened, upright

MAX_CLASS = 20  # levels up to this are class numbers, as in PASCAL VOC, and not dark greys
VOID, VOID_COLOUR = 255, (224, 224, 192)
ADVICE = "save it as white on black"


class Levels(NamedTuple):
    values: np.ndarray  # (H, W) uint8
    doubt: str = ""  # why a ground truth of this look could mean two things; a model's answer may look so


def read_mask(source: Source) -> np.ndarray:
    """Read a ground-truth mask as (H, W) bool. A soft one is cut at half of its brightest level."""
    with opened(source) as image:
        values, doubt = _levels(image)
        if doubt:
            raise SE2NetError(f"{doubt}: {ADVICE}")
    return values > float(values.max()) * 128 / 255


def read_map(source: Source, size: Size | None = None) -> np.ndarray:
    """Read a mask or a model's answer as (H, W) uint8, keeping soft levels. It is resized if `size` is given."""
    with opened(source) as image:
        values = _levels(image).values
    return resample(values, size) if size else values


def _levels(image: Image.Image) -> Levels:
    if image.mode.startswith(DEEP_MODES):
        return _deep(np.asarray(upright(image)))
    if image.mode == "L" and "transparency" not in image.info:
        return _grey(np.asarray(upright(image)))
    picture = decode(image)
    red, green, blue = cv2.split(picture.rgb)
    brightest = np.maximum(np.maximum(red, green), blue)
    is_grey = np.mean(brightest - np.minimum(np.minimum(red, green), blue) > 16) < 1e-4
    if picture.alpha is not None and picture.alpha.min() < 128:  # a cut-out, or paint on a clear layer
        shown = brightest[picture.alpha > 128]
        black, white = (np.count_nonzero(shown == level) / max(shown.size, 1) for level in (0, 255))
        if is_grey and min(black, white) > 0.05 and black + white > 0.95:
            return Levels(picture.alpha, "black, white and transparent, so either could be the background")
        return Levels(picture.alpha)
    return _grey(brightest) if is_grey else _coloured(picture.rgb, brightest)


def _deep(values: np.ndarray) -> Levels:
    values = np.nan_to_num(values).clip(0)
    if values.dtype.kind == "f" and values.max() <= 1:
        return Levels((values * 255 + 0.5).astype(np.uint8))
    if values.max() <= 255:
        return _grey(values.astype(np.uint8))
    if values.max() < 32_768 and len(np.unique(values)) < 64:  # instance numbers
        return _binary(values > 0)
    return Levels((values * (255 / max(values.max(), 65_535)) + 0.5).astype(np.uint8))


def _grey(values: np.ndarray) -> Levels:
    counts = cv2.calcHist([values], [0], None, [256], [0, 256]).ravel()
    used, classes = np.flatnonzero(counts), counts[1 : MAX_CLASS + 1].sum()
    if classes > 0.05 * counts[VOID] and not counts[MAX_CLASS + 1 : VOID].any():
        if counts[VOID] and not counts[0]:
            return Levels(values)
        if not counts[0]:
            return Levels(values, "its class numbers have no 0, so the background is unknown")
        if counts[VOID] and not _is_thin(values == VOID):
            return Levels(values, "it has class numbers and a solid area of 255, which could be the object or void")
        if not _fades(values):
            return _binary((values > 0) & (values != VOID))
    if used[-1] < 128 and 2 < len(used) < 16:
        return Levels(values, "its few dark greys could be class numbers or grades")
    if counts[26:230].sum() > 0.6 * values.size and len(used) > 64:
        return Levels(values, "it looks like a photo, not a mask")
    return Levels(values)


def _coloured(rgb: np.ndarray, brightest: np.ndarray) -> Levels:
    """Every colour but black is the object."""
    counts = cv2.calcHist([rgb], [0, 1, 2], None, [16] * 3, [0, 256] * 3)
    if np.sort(counts, None)[-24:].sum() < 0.9 * brightest.size or np.mean(np.diff(brightest) != 0) > 0.5:
        raise SE2NetError("it looks like a photo, not a mask")
    if brightest.min() >= 32 and np.count_nonzero(counts) > 1:
        raise SE2NetError(f"its colours have no black, so the background is unknown: {ADVICE}")
    void = cv2.inRange(rgb, np.array(VOID_COLOUR), np.array(VOID_COLOUR)) > 0
    common = np.flatnonzero(np.bincount(brightest.ravel(), minlength=256)[32:] > 0.02 * np.sum(brightest >= 32))
    dimmest = 32 + common[0] if len(common) else brightest.max()
    return _binary((brightest > dimmest / 2) & ~void)


def _fades(values: np.ndarray) -> bool:
    """Whether many levels follow each other by steps of one, as in a faint soft map."""
    steps = np.abs(np.diff(values.astype(np.int16)))
    return bool(3 < values.max() < VOID and np.count_nonzero(steps == 1) > 4 * np.count_nonzero(steps > 1))


def _is_thin(area: np.ndarray) -> bool:
    depth = cv2.distanceTransform(area.astype(np.uint8), cv2.DIST_L2, 3)
    return bool(np.median(depth[area]) <= max(0.01 * max(area.shape), 2))


def _binary(mask: np.ndarray) -> Levels:
    return Levels(mask.astype(np.uint8) * 255)
