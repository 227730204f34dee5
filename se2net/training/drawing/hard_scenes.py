"""Whole pictures of the kinds that a model gets wrong when it has learnt from DUTS alone."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from se2net.training.drawing.lettering import lettering
from se2net.training.drawing.scenes import Scene, backdrop_colour, finished, frame_shape, on_backdrop
from se2net.training.drawing.textures import Shape, blur, log_uniform, over, plain, random_colour
from se2net.training.drawing.things import (
    SIDE,
    Layer,
    box,
    colour_unlike,
    figure,
    logo,
    place,
    product,
    real_object,
)

Photos = Callable[[], Scene]  # each call gives another real photo and its mask


def comic(rng: Generator, photos: Photos) -> Scene:
    """An outlined figure. Its fills belong to it, even those in the paper's colour."""
    paper = np.ones(3, np.float32) if rng.random() < 0.5 else backdrop_colour(rng)
    front, alpha = place(rng, figure(rng, paper), frame_shape(rng), rng.uniform(0.55, 0.95))
    return finished(rng, over(front, plain(rng, alpha.shape, paper, graded=0.1), alpha), alpha)


def cover(rng: Generator, photos: Photos) -> Scene:
    """A book or a packet with a picture and a title on it. All of it is the object, and not only what is pictured."""
    shape, backdrop = frame_shape(rng), backdrop_colour(rng)
    face = tuple(int(side * min(rng.uniform(0.6, 1.5), 1)) for side in shape)
    front = plain(rng, face, colour_unlike(rng, backdrop), graded=0)
    front = over(random_colour(rng), front, np.linspace(0, rng.random(), face[0], dtype=np.float32)[:, None])
    if rng.random() < 0.3:
        front = cv2.resize(photos()[0], face[::-1]) / np.float32(255)
    else:
        pictured, where = place(rng, _whole_object(rng, photos), face, rng.uniform(0.45, 0.95))
        front = over(pictured, front, where)
    height = face[0] // 4
    for band in (front[:height], front[-height:])[:: rng.choice([1, -1])][: rng.integers(1, 3)]:
        if rng.random() < 0.4:
            band[: int(height * rng.uniform(0.2, 1.5))] = colour_unlike(rng, backdrop)
        _write_on(rng, band, colour_unlike(rng, band.mean((0, 1)), 0.35))
    layer = front, np.pad(np.ones((face[0] - 2, face[1] - 2), np.float32), 1)
    return on_backdrop(rng, place(rng, layer, shape, rng.uniform(0.6, 0.96)), backdrop)


def bordered(rng: Generator, photos: Photos) -> Scene:
    """A photo with a plain border and no title. Unlike a cover it is only a photo, and its subject is the object."""
    photo, mask = photos()
    rows, columns = (rng.uniform(0.02, 0.2) * SIDE * np.array(rng.choice([(1, 1), (1, 0), (0, 1)]))).astype(int)
    colour = [int(rng.choice([0, 255, 255]))] * 3
    sides = rows, rows, columns, columns, cv2.BORDER_CONSTANT
    return cv2.copyMakeBorder(photo, *sides, value=colour), cv2.copyMakeBorder(mask, *sides, value=[0])


def printed_box(rng: Generator, photos: Photos) -> Scene:
    """A box whose lettering has the backdrop's colour, and so looks like holes."""
    shape, backdrop = frame_shape(rng), backdrop_colour(rng)
    front, alpha = box(rng, shape, backdrop, photos()[0])
    top = int(len(front) * rng.uniform(0.15, 0.6))
    _write_on(rng, front[top : top + len(front) // 4, front.shape[1] // 8 : -front.shape[1] // 8], backdrop)
    return on_backdrop(rng, place(rng, (front, alpha), shape, rng.uniform(0.6, 0.97)), backdrop)


def reflection(rng: Generator, photos: Photos) -> Scene:
    """A thing on a glossy floor. Its mirror image is not part of it."""
    shape = frame_shape(rng)
    floor = random_colour(rng) * 0.15 if rng.random() < 0.4 else backdrop_colour(rng)
    thing = product(rng, floor, photos()[0]) if rng.random() < 0.5 else _whole_object(rng, photos)
    upper = int(shape[0] * rng.uniform(0.48, 0.8))
    front, alpha = place(rng, thing, (upper, shape[1]), rng.uniform(0.85, 0.97))
    foot = int(np.flatnonzero(alpha.max(1) > alpha.max() / 2)[-1]) + 1
    front, alpha = (
        np.concatenate([plane[:foot], plane[:foot][::-1], plane * 0, plane * 0]) for plane in (front, alpha)
    )
    front, alpha = front[: shape[0]], alpha[: shape[0]]
    below = np.arange(len(alpha), dtype=np.float32)[:, None] - foot
    shine = rng.uniform(0.2, 0.65) * (1 - below / (foot * log_uniform(rng, 0.4, 4))).clip(0, 1) * (below >= 0)
    softness = log_uniform(rng, 0.2, 2)
    back = over(blur(front, softness), plain(rng, alpha.shape, floor, graded=0.4), blur(alpha * shine, softness))
    alpha = alpha * (below < 0)
    return finished(rng, over(front, back, alpha), alpha)


def several(rng: Generator, photos: Photos) -> Scene:
    """Things of very different sizes on a plain backdrop. The small ones count too."""
    shape, backdrop = frame_shape(rng), backdrop_colour(rng)
    front, alpha = plain(rng, shape, backdrop, graded=0), np.zeros(shape, np.float32)
    for number in range(rng.integers(2, 7)):
        kind = rng.random()
        if kind < 0.75:
            thing = _whole_object(rng, photos)
        else:
            thing = product(rng, backdrop, photos()[0]) if kind < 0.92 else logo(rng, backdrop)
        share = log_uniform(rng, 0.13, 0.42) if number else rng.uniform(0.3, 0.75)
        tries = [_at(thing, shape, share, rng.uniform(0.12, 0.88, 2)) for _ in range(6)]
        colours, where = min(tries, key=lambda layer: (layer[1] * alpha).sum())
        front, alpha = over(colours, front, where + (1 - where) * (alpha == 0)), np.maximum(alpha, where)
    return on_backdrop(rng, (front, alpha), backdrop)


def company(rng: Generator, photos: Photos) -> Scene:
    """A real photo with more things in it. Half of them touch its subject, as what it holds or carries would."""
    picture, alpha = (plane / np.float32(255) for plane in photos())
    outline = np.argwhere(cv2.Canny((alpha * 255).astype(np.uint8), 100, 200))[:, ::-1] / alpha.shape[::-1]
    for _ in range(rng.integers(1, 4)):
        centre = rng.choice(outline) if len(outline) and rng.random() < 0.5 else rng.uniform(0.12, 0.88, 2)
        colours, where = _at(_whole_object(rng, photos), alpha.shape, log_uniform(rng, 0.2, 0.55), centre)
        colours = colours + rng.uniform(0, 0.4) * (picture.mean((0, 1)) - colours.mean((0, 1)))  # the same light
        if rng.random() < 0.4:  # behind the subject
            where = where * (1 - alpha)
        picture, alpha = over(colours, picture, where), (alpha + where).clip(0, 1)
    return finished(rng, picture, alpha)


def cut_off(rng: Generator, photos: Photos) -> Scene:
    """A real photo, or things on a backdrop, seen from so near that the frame cuts them. What is cut still counts."""
    picture, mask = (company, several)[rng.integers(2)](rng, photos) if rng.random() < 0.45 else photos()
    x, y, width, height = cv2.boundingRect((mask > 128).view(np.uint8))
    if min(width, height) < 64:
        return picture, mask
    # Each side is moved into the things or left where it was. The bottom is cut most often, as in portraits.
    is_cut = rng.random(4) < (0.45, 0.25, 0.45, 0.8)
    left, top, right, bottom = (rng.uniform(0.03, 0.33, 4) * (width, height, width, height)).astype(int)
    sides = x + left, y + top, x + width - right, y + height - bottom
    x0, y0, x1, y1 = np.where(is_cut, sides, (0, 0, *mask.shape[::-1]))
    return picture[y0:y1, x0:x1].copy(), mask[y0:y1, x0:x1].copy()


HARD_SCENES = {  # by name, how each is drawn and its share of them all
    "comic": (comic, 0.14),
    "cover": (cover, 0.13),
    "bordered": (bordered, 0.06),
    "print": (printed_box, 0.04),
    "reflection": (reflection, 0.13),
    "several": (several, 0.12),
    "company": (company, 0.13),
    "cut off": (cut_off, 0.25),
}
REAL_BACKGROUNDS = ("company", "cut off")  # these may show things that their photo's mask leaves out


def any_kind(rng: Generator) -> str:
    return str(rng.choice(list(HARD_SCENES), p=[share for _, share in HARD_SCENES.values()]))


def hard_scene(rng: Generator, photos: Photos, kind: str) -> Scene:
    return HARD_SCENES[kind][0](rng, photos)


def _whole_object(rng: Generator, photos: Photos) -> Layer:
    """A real object that its photo's frame does not cut, or a drawn product if a few tries find none."""
    for _ in range(6):
        photo, mask = photos()
        if mask.mean() > 8 and not any(side.any() for side in (mask[0], mask[-1], mask[:, 0], mask[:, -1])):
            return real_object(photo, cv2.erode(mask, np.ones((2, 2), np.uint8)))
    return product(rng, random_colour(rng), photo)


def _at(layer: Layer, shape: Shape, share: float, centre: np.ndarray) -> Layer:
    """The layer on a canvas, with its longer side at a share of the canvas's shorter one. `centre` is in shares."""
    scale = share * min(shape) / max(layer[1].shape)
    size = np.maximum(np.array(layer[1].shape[::-1]) * scale, 1).astype(int)
    front, alpha = (cv2.resize(plane, size.tolist(), interpolation=cv2.INTER_AREA) for plane in layer)
    move = np.c_[np.eye(2), (centre * shape[::-1] - size / 2).round()]
    front = cv2.warpAffine(front, move, shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return front, cv2.warpAffine(alpha, move, shape[::-1])


def _write_on(rng: Generator, surface: np.ndarray, ink: np.ndarray) -> None:
    mark = lettering(rng) / np.float32(255)
    _, where = place(rng, (mark, mark), surface.shape[:2], rng.uniform(0.5, 0.85))
    surface[:] = over(ink, surface, where)
