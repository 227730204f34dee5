"""Whole pictures of what DUTS lacks: lettering, logos, drawings and products, on plain backdrops."""

import cv2
import numpy as np
from numpy.random import Generator

from se2net.training.drawing.textures import (
    Shape,
    blur,
    cast_shadow,
    grain,
    noise,
    over,
    photograph,
    plain,
    random_colour,
)
from se2net.training.drawing.things import SIDE, Layer, box, logo, place, product, real_object, words

Scene = tuple[np.ndarray, np.ndarray]  # a picture and its mask, both uint8


def object_scene(rng: Generator, photo: np.ndarray, mask: np.ndarray) -> Scene:
    """A picture of one thing. The thing may be the object of a real photo and mask."""
    shape, backdrop = frame_shape(rng), backdrop_colour(rng)
    kind = rng.choice(["words", "logo", "product", "box", "photo"], p=[0.27, 0.2, 0.25, 0.14, 0.14])
    if kind == "photo" and mask.max() > 128:
        layer = real_object(photo, mask)
    elif kind == "words":
        layer = words(rng, backdrop)
    elif kind == "logo":
        layer = logo(rng, backdrop)
    elif kind == "box":
        layer = box(rng, shape, backdrop, photo)
    else:
        layer = product(rng, backdrop, photo)
    fill = rng.uniform(0.82, 0.97) if kind == "box" and rng.random() < 0.7 else rng.uniform(0.4, 0.92)
    return on_backdrop(rng, place(rng, layer, shape, fill), backdrop, standing=kind in ("product", "photo"))


def on_backdrop(rng: Generator, layer: Layer, colour: np.ndarray, standing: bool = False) -> Scene:
    """Photograph a layer before a plain backdrop, at times with a shadow. A `standing` thing's may be on the floor."""
    front, alpha = layer
    back = plain(rng, alpha.shape, colour, graded=0.4)
    if rng.random() < 0.12:
        back = back * (1 + 0.4 * (grain(rng, alpha.shape) - 1))
    if standing and rng.random() < 0.5:
        back = _floor_shadow(rng, back, alpha)
    elif rng.random() < 0.2:
        back = cast_shadow(rng, back, alpha, darkest=0.45)
    return finished(rng, over(front, back, alpha), alpha)


def finished(rng: Generator, picture: np.ndarray, alpha: np.ndarray) -> Scene:
    return photograph(rng, picture, clean=0.5), (alpha * 255 + 0.5).astype(np.uint8)


def backdrop_colour(rng: Generator) -> np.ndarray:
    return np.full(3, rng.uniform(0.9, 1.1), np.float32).clip(0, 1) if rng.random() < 0.4 else random_colour(rng)


def empty_scene(rng: Generator) -> Scene:
    """A blank or textured picture and its empty mask."""
    shape = frame_shape(rng)
    back = plain(rng, shape, random_colour(rng, 0.6))
    if rng.random() < 0.6:
        back = back * grain(rng, shape)
    if rng.random() < 0.3:
        back = back * (1 + rng.uniform(0, 0.08) * noise(rng, shape, int(rng.integers(4, 20))))[..., None]
    return photograph(rng, back, clean=0.5), np.zeros(shape, np.uint8)


def frame_shape(rng: Generator) -> Shape:
    short = int(SIDE * min(rng.uniform(0.5, 1.2), 1))
    return (short, SIDE) if rng.random() < 0.65 else (SIDE, short)


def _floor_shadow(rng: Generator, back: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    x, y, width, height = cv2.boundingRect((alpha > 0.5).astype(np.uint8))
    centre = x + width * rng.uniform(0.4, 0.7), y + height * 0.99
    shadow = np.zeros_like(alpha)
    cv2.ellipse(shadow, (centre, (width * rng.uniform(0.9, 1.6), width * rng.uniform(0.06, 0.25)), 0), 1, -1)
    return back * (1 - rng.uniform(0.1, 0.6) * blur(shadow, rng.uniform(2, 9)))[..., None]
