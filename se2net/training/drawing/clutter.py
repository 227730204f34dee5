"""Fine structure that is no outline: the prints on an object, and the tiles, wires and grass behind it."""

import cv2
import numpy as np
from numpy.random import Generator

from se2net.training.drawing.lettering import lettering
from se2net.training.drawing.shapes import direction
from se2net.training.drawing.textures import blur, log_uniform, noise, over


def pattern(rng: Generator, side: int) -> np.ndarray:
    """Coverage in 0..1, (side, side)."""
    draw = (_stripes, _stripes, _spots, _print, _wires)[rng.integers(5)]
    return blur(draw(rng, side), log_uniform(rng, 0.4, 1.2))


def grass(rng: Generator, back: np.ndarray) -> np.ndarray:
    """A square `back` under blades that are lighter and darker shades of its own colour."""
    lean, spread, length = rng.uniform(0, np.pi), log_uniform(rng, 0.15, 1.2), log_uniform(rng, 12, 80)
    colour = back.mean((0, 1))
    for _ in range(3):
        count = int(log_uniform(rng, 300, 5000) / length) + 1
        blades = _strokes(rng, len(back), rng.normal(lean, spread, count), length, bend=0.12)
        shade = colour * log_uniform(rng, 0.4, 2) + rng.normal(0, 0.04, 3).astype(np.float32)
        back = over(shade, back, blades)
    return blur(back, log_uniform(rng, 0.4, 1.5))


def _stripes(rng: Generator, side: int) -> np.ndarray:
    """Lines or bands, straight or wavy. Two sets make a grid."""
    rows, columns = np.indices((side, side), np.float32)
    period, angle = log_uniform(rng, 6, 70), rng.uniform(0, np.pi)
    width, wave = log_uniform(rng, 0.8, period / 2), rng.uniform(0, 10) * (rng.random() < 0.5)
    cover = np.zeros((side, side), np.float32)
    for x, y in direction(angle + np.array([0, rng.uniform(1, 2.1)]))[: rng.integers(1, 3)].tolist():
        across = (columns * x + rows * y + wave * noise(rng, cover.shape, 5)) % period
        cover = np.maximum(cover, (width / 2 + 0.5 - np.abs(across - period / 2)).clip(0, 1))
    return cover


def _spots(rng: Generator, side: int) -> np.ndarray:
    return ((noise(rng, (side, side), int(log_uniform(rng, 5, 30))) - rng.uniform(0.2, 1.3)) * 8).clip(0, 1)


def _print(rng: Generator, side: int) -> np.ndarray:
    """Words, repeated."""
    words = np.pad(lettering(rng), int(rng.integers(10, 80)))
    zoom = log_uniform(rng, 0.1, 0.7)
    words = cv2.resize(words, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    turn = cv2.getRotationMatrix2D((rng.uniform(0, side), rng.uniform(0, side)), rng.uniform(0, 360), 1)
    return cv2.warpAffine(words, turn, (side, side), borderMode=cv2.BORDER_WRAP) / np.float32(255)


def _wires(rng: Generator, side: int) -> np.ndarray:
    return _strokes(rng, side, rng.uniform(0, np.pi, rng.integers(1, 9)), 2 * side, bend=rng.choice([0, 0.15]))


def _strokes(rng: Generator, side: int, angles: np.ndarray, length: float, bend: float) -> np.ndarray:
    """A thin curve at each angle, with its middle anywhere in the square."""
    headings = angles[:, None] + rng.normal(0, bend, (len(angles), 8)).cumsum(1)
    paths = direction(headings).cumsum(1) * length / 8
    paths += rng.uniform(0, side, (len(angles), 1, 2)) - paths[:, 4:5]
    canvas = np.zeros((2 * side, 2 * side), np.uint8)
    cv2.polylines(canvas, list((paths * 16).astype(np.int32)), False, 255, int(log_uniform(rng, 1, 7)), cv2.LINE_AA, 3)
    return cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255)
