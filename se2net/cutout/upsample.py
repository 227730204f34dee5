"""From a map at the working size to one at the photo's size that follows the photo's own edges.

Two models of alpha as a linear function of colour are fitted at the working size, and applied to the
photo's pixels: a guided filter, which is safe everywhere, and a mix of the nearby object and background
colours, which finds hair and fur but holds only where those two colours are clearly apart.
"""

from itertools import product

import cv2
import numpy as np

from se2net.image import Photo

TILE = 256


def upsample(values: np.ndarray, photo: Photo) -> np.ndarray:
    """(h, w) in 0..1 to (H, W) float32. Away from the object's outline this is bilinear."""
    (width, height), (h, w) = photo.size, values.shape
    if (width, height) == (w, h):
        return values.copy()
    guide = photo.resized((w, h)).rgb / np.float32(255)
    inner, outer = _shrunk_and_grown(values, 2)
    mixed, trust = _colour_mix(guide, values)
    trust *= cv2.GaussianBlur(outer - inner, (0, 0), 1.2)
    models = _steeper(_guided_filter(guide, values), 1.4), _steeper(mixed, 1.15), trust
    low, high = _shrunk_and_grown(values, 5)
    unsure = (low < 0.99) & (high > 0.01)

    result = cv2.resize(values, photo.size)
    sx, sy = w / width, h / height
    for y, x in product(range(0, height, TILE), range(0, width, TILE)):
        rgb = photo.rgb[y : y + TILE, x : x + TILE]
        to_small = np.array([[sx, 0, (x + 0.5) * sx - 0.5], [0, sy, (y + 0.5) * sy - 0.5]])
        if unsure[int(y * sy) : int((y + TILE) * sy) + 1, int(x * sx) : int((x + TILE) * sx) + 1].any():
            safe, fine, share = (_sample(model, to_small, rgb.shape[1::-1]) for model in models)
            colour = cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA) / np.float32(255)  # the fourth channel is 1
            safe, fine = (_dot(model, colour).clip(0, 1) for model in (safe, fine))
            result[y : y + TILE, x : x + TILE] = safe + share * (fine - safe)
    return result.clip(0, 1, out=result)


def local_mean(planes: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The weighted mean of (H, W, C) float32 around each pixel, from as near as there is weight to be had."""
    levels = [cv2.pyrDown(cv2.merge([*(plane * weight for plane in cv2.split(planes)), weight]))]
    while max(levels[-1].shape[:2]) > 2:
        levels.append(cv2.pyrDown(levels[-1]))
    total = levels.pop()
    for level in reversed(levels):  # each coarser level counts for a tenth of the one before
        total = level + 0.1 * cv2.resize(total, level.shape[1::-1])
    return cv2.resize(total[..., :-1] / (total[..., -1:] + 1e-30), planes.shape[1::-1])


def _guided_filter(guide: np.ndarray, values: np.ndarray, eps: float = 1e-3) -> np.ndarray:
    """He, Sun and Tang's colour guided filter (ECCV 2010), as (h, w, 4): slopes for R, G and B, and an offset."""

    def mean(x: np.ndarray) -> np.ndarray:
        return cv2.blur(x, (5, 5), borderType=cv2.BORDER_REFLECT)

    planes = [*cv2.split(guide), values]
    means = [mean(plane) for plane in planes]

    def covariance(i: int, j: int) -> np.ndarray:
        return mean(planes[i] * planes[j]) - means[i] * means[j] + eps * (i == j)

    # The symmetric 3×3 system at every pixel, by cofactors.
    a, b, c, d, e, f = (covariance(i, j) for i in range(3) for j in range(i, 3))
    rr, rg, rb, gg, gb, bb = d * f - e * e, c * e - b * f, b * e - c * d, a * f - c * c, b * c - a * e, a * d - b * b
    x, y, z = (covariance(i, 3) / (a * rr + b * rg + c * rb) for i in range(3))
    slopes = [rr * x + rg * y + rb * z, rg * x + gg * y + gb * z, rb * x + gb * y + bb * z]
    offset = means[3] - sum(slope * m for slope, m in zip(slopes, means, strict=False))
    return mean(cv2.merge([*slopes, offset]))


def _colour_mix(guide: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """α = (I − B)·(F − B) / |F − B|² as (h, w, 4), and how far to trust it, 0..1."""
    inner, outer = _shrunk_and_grown(values, 4)
    moments = cv2.merge([*cv2.split(guide), _dot(guide, guide)])
    means = [local_mean(moments, cv2.pow(sure.clip(1e-3), 6)) for sure in (inner, 1 - outer)]
    front, back = (np.ascontiguousarray(mean[..., :3]) for mean in means)
    spread = (means[0][..., 3] - _dot(front, front) + means[1][..., 3] - _dot(back, back)).clip(0)
    step, lift = front - back, guide - back
    apart = _dot(step, step)
    slopes = step / (apart[..., None] + 1e-6)
    misfit = cv2.blur(_dot(lift, lift) - _dot(lift, slopes) ** 2 * apart, (3, 3)).clip(0)  # a third colour
    doubt = 0.02 + 10 * (spread + 4 * misfit)
    return cv2.merge([*cv2.split(slopes), -_dot(slopes, back)]), apart**2 / (apart**2 + doubt**2)


def _sample(model: np.ndarray, to_small: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(model, to_small, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _steeper(model: np.ndarray, gain: float) -> np.ndarray:
    """Stretched about one half, so that noise on either side of an edge is clipped away."""
    model = model * gain
    model[..., 3] += (1 - gain) / 2
    return model


def _shrunk_and_grown(values: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray]:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
    return cv2.erode(values, disc), cv2.dilate(values, disc)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return cv2.transform(a * b, np.ones((1, a.shape[2]), np.float32))
