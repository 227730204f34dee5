"""The object's own colours, with the old background taken out of its soft pixels."""

import cv2
import numpy as np
from PIL import Image

from se2net.image.photo import fit, shrink

MEANS_SIDE = 768  # local mean colours are smooth, so they are found at this size
CHUNK = 1_000_000  # pixels at one time
SPILL_RIM = 2  # pixels: a lens and a JPEG smear the background's hue this far into the object
SPRITE_SIDE, SPRITE_COLOURS = 128, 256  # a picture within both was drawn pixel by pixel, and has no mixed colours
MIX_SLACK = 30  # levels by which a tinted pixel may be darker or brighter than both the object and the background


def foreground(rgb: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Estimate (H, W, 3) colours for uint8 alpha. Clear pixels become black.

    This is the update of Forte and Pitié's blur fusion (ICIP 2021), F + α(I − αF − (1 − α)B), where F and B
    are the mean colours of the object and of the background nearby. Then what is left of B's hue is removed.
    """
    height, width = alpha.shape
    if max(height, width) <= SPRITE_SIDE and Image.fromarray(rgb).getcolors(SPRITE_COLOURS):
        return cv2.copyTo(rgb, alpha)
    small, weight = reduced(rgb, MEANS_SIDE), reduced(alpha, MEANS_SIDE) / 255
    sides = (local_mean(small, purity(cv2.erode(share, np.ones((3, 3))), share)) for share in (weight, 1 - weight))
    means = np.concatenate(list(sides), 2)
    rim, result = rim_alpha(alpha), cv2.copyTo(rgb, alpha)
    rows = max(CHUNK // width, 1)
    for top in range(0, height, rows):
        y, x = np.divmod(np.flatnonzero((alpha[top : top + rows] > 0) & (rim[top : top + rows] < 255)), width)
        y += top
        nearby = means[y * means.shape[0] // height, x * means.shape[1] // width]
        front, back, a = nearby[:, :3], nearby[:, 3:], alpha[y, x, None] / np.float32(255)
        colours = front + a * (rgb[y, x] - a * front - (1 - a) * back)
        result[y, x] = to_levels(colours - _spill(colours, front, back) * (1 - rim[y, x, None] / np.float32(255)))
    return result


def extended(rgb: np.ndarray, alpha: np.ndarray, wider: np.ndarray) -> np.ndarray:
    """Carry a cut-out's colours out to a wider alpha, so that a feathered edge shows none of the old background."""
    weight = reduced(alpha, MEANS_SIDE) / 255
    means = local_mean(reduced(rgb, MEANS_SIDE), purity(cv2.erode(weight, np.ones((3, 3))), weight))
    filled = Image.fromarray(cv2.resize(to_levels(means), alpha.shape[::-1]))
    filled.paste(Image.fromarray(rgb), mask=Image.fromarray(alpha))
    return cv2.copyTo(np.asarray(filled), wider)


def rim_alpha(alpha: np.ndarray) -> np.ndarray:
    """The least alpha near each pixel, as far away as the background's hue can be smeared."""
    return cv2.erode(alpha, np.ones((2 * SPILL_RIM + 1,) * 2, np.uint8))


def _spill(colours: np.ndarray, front: np.ndarray, back: np.ndarray) -> np.ndarray:
    """How far (N, 3) colours lean from the object's hue towards the background's.

    A colour that is much darker or brighter than both is no mix of them, but a drawn line or a highlight.
    """
    ones = np.ones((3, 1), np.float32)
    towards = back - front
    towards -= towards @ ones / 3
    share = ((colours - front) * towards) @ ones / ((towards * towards) @ ones + 100)
    level, ends = colours @ ones / 3, (front @ ones / 3, back @ ones / 3)
    beyond = np.maximum(np.minimum(*ends) - level, level - np.maximum(*ends))
    return share.clip(0, 1) * (2 - beyond / MIX_SLACK).clip(0, 1) * towards


def local_mean(planes: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The weighted mean of (H, W, C) float32 around each pixel, from as near as there is weight to be had."""
    levels = [cv2.pyrDown(cv2.merge([*(plane * weight for plane in cv2.split(planes)), weight]))]
    while max(levels[-1].shape[:2]) > 2:
        levels.append(cv2.pyrDown(levels[-1]))
    total = levels.pop()
    for level in reversed(levels):  # each coarser level counts for a tenth of the one before
        total = level + 0.1 * cv2.resize(total, level.shape[1::-1])
    return cv2.resize(total[..., :-1] / (total[..., -1:] + 1e-30), planes.shape[1::-1])


def purity(inner: np.ndarray, share: np.ndarray) -> np.ndarray:
    """A weight that all but ignores mixed pixels, which would tint each side's mean with the other's colour."""
    return (inner * 10 - 9).clip(0) ** 2 + 1e-2 * (share * 10 - 9).clip(0) ** 2 + 1e-5 * share


def reduced(pixels: np.ndarray, side: int) -> np.ndarray:
    return shrink(pixels, fit((pixels.shape[1], pixels.shape[0]), side)).astype(np.float32)


def to_levels(values: np.ndarray) -> np.ndarray:
    return (values + 0.5).clip(0, 255).astype(np.uint8)
