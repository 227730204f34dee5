"""The detail stage's training patches: a close look at an outline, with the coarse map that it starts from."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from scipy.ndimage import distance_transform_edt

from se2net.cutout.kinds import HAIR, SEE_THROUGH, SOLID
from se2net.image.maps import disc
from se2net.training.drawing.clutter import grass, pattern
from se2net.training.drawing.hair import grow_hair
from se2net.training.drawing.shapes import openwork, silhouette
from se2net.training.drawing.textures import (
    blur,
    cast_shadow,
    grain,
    log_uniform,
    noise,
    over,
    photo_texture,
    photograph,
    plain,
    random_colour,
)

# How far a coarse map may fill a real gap, as a share of a sure object's level. A solid's gaps stay in doubt.
SOLID_FILLING, FINE_FILLING = 0.6, 0.85


class Patch(NamedTuple):
    rgb: np.ndarray  # (S, S, 3) uint8
    coarse: np.ndarray  # (S, S) float32 logits
    alpha: np.ndarray  # (S, S) float32
    weight: np.ndarray  # (S, S) float32: 0 where `alpha` cannot be trusted
    kinds: np.ndarray  # (S, S, 2) float32: the kind map


def drawn_patch(rng: Generator, side: int, mask: np.ndarray, photos: list[np.ndarray], coarseness: float) -> Patch:
    """A drawn silhouette, filled from the first of three photos and laid on the second."""
    hairy = rng.random() < 0.55
    parts = not hairy and rng.random() < 0.7
    body = silhouette(rng, side, mask, parts)
    front, back = _surface(rng, side, photos[0]), _background(rng, side, photos[1])
    if hairy or rng.random() < 0.3:  # hair is of one colour, more or less
        front = front + rng.uniform(0.2, 0.9) * (front.mean((0, 1)) - front)
    if rng.random() < 0.25:  # camouflage
        front = front + rng.uniform(0.4, 0.9) * (back.mean((0, 1)) - front.mean((0, 1)))
    if rng.random() < 0.22:  # another thing behind the object
        other = silhouette(rng, side, mask, parts=rng.random() < 0.5)
        back = over(_surface(rng, side, photos[2]), back, blur(other, log_uniform(rng, 0.4, 3)))
    if rng.random() < 0.4:
        marking = pattern(rng, side) if rng.random() < 0.5 else silhouette(rng, side, mask, parts=False)
        paint = _surface(rng, side, photos[2])
        if rng.random() < 0.5:  # much like the background, but with a texture of its own
            paint = back.mean((0, 1)) * rng.uniform(0.7, 1.3) + 0.4 * (paint - paint.mean((0, 1)))
        front = over(paint, front, marking * _markable(rng, body))
    # The main network calls straps and chains hair too, and so it does an animal whose short coat has a smooth outline.
    is_fine = hairy or rng.random() < (0.45 if parts else 0.15)
    return _compose(rng, body, front, back, hairy, coarseness, HAIR if is_fine else SOLID)


def openwork_patch(rng: Generator, side: int, mask: np.ndarray, photos: list[np.ndarray], coarseness: float) -> Patch:
    """A see-through thing, whose gaps the coarse map has filled, as the main network fills a wheel or a plant."""
    body, front = openwork(rng, side, mask), _surface(rng, side, photos[0])
    front = front + rng.uniform(0.2, 0.9) * (front.mean((0, 1)) - front)
    patch = _compose(rng, body, front, _background(rng, side, photos[1]), False, coarseness, SEE_THROUGH)
    return patch._replace(coarse=_gaps_filled(rng, patch.coarse, body > 0.3, rng.uniform(0, 6), coarseness))


def _gaps_filled(rng: Generator, coarse: np.ndarray, body: np.ndarray, level: float, coarseness: float) -> np.ndarray:
    """The logits of a network that draws one line round a thing and its gaps, and is about `level` sure inside it."""
    hull = cv2.morphologyEx(body.view(np.uint8), cv2.MORPH_CLOSE, disc(int(rng.integers(5, 28))))
    inside = (1.6 * blur(hull.astype(np.float32), 1.5 * coarseness)).clip(max=1)
    return np.maximum((level + noise(rng, body.shape, 4) + 10) * inside - 10, blur(coarse, coarseness))


def recomposed_patch(rng: Generator, rgb: np.ndarray, mask: np.ndarray, other: np.ndarray, coarseness: float) -> Patch:
    """A real object with an exact outline: on its own background with hair drawn over it, or on another photo."""
    photo, side = rgb / np.float32(255), len(rgb)
    own_background = rng.random() < 0.4
    smooth = blur(mask / np.float32(255), 1.3)
    # Labels are a pixel or two off, so the new outline keeps clear of the old one, on whichever side is safe.
    body = ((smooth - (0.2 if own_background else 0.72)) * 4 + 0.5).clip(0, 1)
    core = smooth > 0.97
    front = photo[tuple(distance_transform_edt(~core, return_indices=True)[1])] if core.any() else photo
    front = over(front, blur(front, 1.5), blur(core.astype(np.float32), 1))
    back = photo if own_background else _background(rng, side, other)
    hairy = own_background or rng.random() < 0.45
    return _compose(rng, body, front, back, hairy, coarseness, HAIR if hairy else SOLID)


def solid_patch(rng: Generator, rgb: np.ndarray, alpha: np.ndarray, coarseness: float) -> Patch:
    """A finished picture of a solid thing, whose alpha is known."""
    coarse = _imitate_coarse(rng, alpha, coarseness, hairy=False, filling=SOLID_FILLING)
    return Patch(rgb, coarse, alpha, np.ones_like(alpha), _kinds(rng, alpha.shape, SOLID))


def _kinds(rng: Generator, shape: tuple[int, ...], kind: tuple[float, float]) -> np.ndarray:
    """A kind map that leans, here and there, to another kind, as the main network's does."""
    other = np.array((SOLID, HAIR, HAIR, SEE_THROUGH)[rng.integers(4)], np.float32)
    doubt = (0.25 * noise(rng, shape, 3) + rng.uniform(-0.3, 0.3)).clip(0, 0.7)
    return over(other, np.array(kind, np.float32), doubt)


def _compose(
    rng: Generator,
    body: np.ndarray,
    front: np.ndarray,
    back: np.ndarray,
    hairy: bool,
    coarseness: float,
    kind: tuple[float, float],
) -> Patch:
    alpha, shade = grow_hair(rng, body) if hairy else (body, np.ones_like(body))
    if rng.random() < 0.5:  # a lit or dark rim
        strength = rng.normal(0.1 * hairy, 0.25) + 0.2 * noise(rng, body.shape, 4)
        shade = shade * (1 + np.exp(-_depth(body) / log_uniform(rng, 1, 10)) * strength)
    front = front * shade[..., None] + (shade[..., None] - 1) * rng.uniform(0, 0.15)
    if rng.random() < 0.3:
        back = cast_shadow(rng, back, alpha, darkest=0.85)

    focus = log_uniform(rng, 0.25, 0.8)
    if rng.random() < (0.3 if hairy else 0.15):  # partly out of focus
        share, defocus = (noise(rng, body.shape, 2) + 0.7).clip(0, 1), log_uniform(rng, 1, 4)
        alpha = alpha + share * (blur(alpha, defocus) - alpha)
        front = over(blur(front, defocus), front, share)
    alpha, front, back = blur(alpha, focus).clip(0, 1), blur(front, focus).clip(0, 1), back.clip(0, 1)
    # A camera mixes light, and an editor mixes encoded values.
    picture = np.sqrt(over(front**2, back**2, alpha).clip(0)) if rng.random() < 0.35 else over(front, back, alpha)
    coarse = _imitate_coarse(rng, alpha, coarseness, hairy, SOLID_FILLING if kind == SOLID else FINE_FILLING)
    if hairy and rng.random() < 0.45:  # as round curls or a mane, where the main network takes in the gaps
        coarse = _gaps_filled(rng, coarse, alpha > rng.uniform(0.2, 0.5), rng.uniform(2, 8), coarseness)
    return Patch(
        photograph(rng, picture, clean=0.1), coarse, alpha, np.ones_like(alpha), _kinds(rng, alpha.shape, kind)
    )


def _imitate_coarse(rng: Generator, alpha: np.ndarray, coarseness: float, hairy: bool, filling: float) -> np.ndarray:
    """The logits of a network that sees `coarseness` times less: blurred, shifted, and with gaps filled."""
    shape = (int(len(alpha) / coarseness),) * 2
    small = cv2.resize(alpha, shape, interpolation=cv2.INTER_AREA)
    hint = _hint(rng, small) if rng.random() < 0.85 else -10
    if hairy:  # it draws one confident line round fur, inside the tips or outside them
        small = ((blur(small, rng.uniform(0.7, 2)) - log_uniform(rng, 0.12, 0.65)) * 5 + 0.5).clip(0, 1)
    rough = rng.random() < 0.1  # as a brush stroke is
    shift = rng.uniform(1.2, 2.5) if rough else log_uniform(rng, 0.1, 1.2)
    rows, columns = np.indices(shape, np.float32)
    moved = [axis + shift * noise(rng, shape, max(shape[0] // (16 if rough else 8), 2)) for axis in (columns, rows)]
    small = cv2.remap(small, moved[0], moved[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    doubt = (noise(rng, shape, 3) * 0.5 + rng.uniform(-0.3, 0.7) + rough).clip(0, 1)
    wide = blur(small, rng.uniform(2, 5))
    value = blur(small, rng.uniform(0.5, 1.6)) * (1 - doubt) + wide * doubt
    if rng.random() < 0.55:
        closed = blur(cv2.morphologyEx((small * 2.5).clip(0, 1), cv2.MORPH_CLOSE, disc(int(rng.integers(1, 11)))), 1.5)
        value = np.maximum(value, closed * (rng.uniform(0.3, 0.72) + 0.12 * noise(rng, shape, 4)).clip(0, filling))
    value += noise(rng, shape, max(shape[0] // 6, 2)) * rng.uniform(0, 0.16) * np.sqrt((4 * wide * (1 - wide)).clip(0))
    logits = (value - rng.uniform(0.38, 0.56)) * rng.uniform(11, 22)
    return cv2.resize(np.maximum(logits, hint).clip(-10, 10), alpha.shape)


def _hint(rng: Generator, alpha: np.ndarray) -> np.ndarray:
    """Negative logits that rise round even a faint part. They tell a spoke or a whisker from a line behind it."""
    cover = blur(alpha, rng.uniform(1, 2.5)).clip(1e-4, 0.15)
    top = rng.uniform(-4, -1.2) + 0.6 * noise(rng, alpha.shape, 4)
    return top + rng.uniform(1.2, 2) * np.log(cover / 0.15)


def weakened(rng: Generator, coarse: np.ndarray) -> np.ndarray:
    """The same map from a less confident network: each side levels off early, and unevenly."""
    uneven = np.exp(rng.uniform(0, 0.6) * noise(rng, coarse.shape, int(rng.integers(2, 6))))
    level = np.where(coarse > 0, log_uniform(rng, 1.5, 10), rng.uniform(3, 8)) * uneven
    return (level * np.tanh(coarse / level)).astype(np.float32)


def _markable(rng: Generator, body: np.ndarray) -> np.ndarray:
    """Where a marking may lie: clear of the outline, or right up to it but off the thin parts."""
    if rng.random() < 0.5:
        return (_depth(body) - rng.uniform(1, 8)).clip(0, 1)
    return cv2.dilate(cv2.morphologyEx((body > 0.5).astype(np.float32), cv2.MORPH_OPEN, disc(7)), disc(2))


def _surface(rng: Generator, side: int, photo: np.ndarray) -> np.ndarray:
    shape = side, side
    surface = plain(rng, shape, random_colour(rng, 0.5)) if rng.random() < 0.2 else photo_texture(rng, shape, photo)
    return surface * grain(rng, shape) if rng.random() < 0.2 else surface


def _background(rng: Generator, side: int, photo: np.ndarray) -> np.ndarray:
    back = _surface(rng, side, photo)
    if rng.random() < 0.15:  # grass or leaves
        back = back.mean(2, keepdims=True) * rng.uniform([0.6, 1, 0.2], [1.1, 1.3, 0.7]).astype(np.float32)
    if (kind := rng.random()) < 0.13:
        return grass(rng, back)
    if kind < 0.33:
        return over(random_colour(rng, 0.7), back, pattern(rng, side) * rng.uniform(0.3, 1))
    return blur(back, log_uniform(rng, 1.5, 7)) if kind < 0.6 else back


def _depth(alpha: np.ndarray) -> np.ndarray:
    """Each pixel's distance inside the outline."""
    return cv2.distanceTransform((alpha > 0.4).astype(np.uint8), cv2.DIST_L2, 3).clip(max=64)
