"""Random views of a training picture. Each is a function of its random generator alone."""

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

Box = tuple[float, float, float, float]
View = tuple[np.ndarray, np.ndarray]  # (side, side, 3) RGB, and (side, side, 2) edge and region; uint8


def paper_view(rgb: np.ndarray, labels: np.ndarray, side: int, rng: Generator) -> View:
    """Section 4.1: a crop and a flip. A side that is too short is taken whole and stretched."""
    height, width = rgb.shape[:2]
    w, h = min(side, width), min(side, height)
    x, y = int(rng.integers(width - w + 1)), int(rng.integers(height - h + 1))
    return _cut(rgb, labels, (x, y, x + w, y + h), side, flip=rng.random() < 0.5)


def varied_view(rgb: np.ndarray, labels: np.ndarray, side: int, rng: Generator) -> View:
    """Scale, turn, flip and colour, and now and then a picture with no object in it."""
    height, width = rgb.shape[:2]
    if rng.random() < 0.25:
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-15, 15), 1)
        rgb, labels = (cv2.warpAffine(a, turn, (width, height), borderMode=cv2.BORDER_REFLECT) for a in (rgb, labels))
    if rng.random() < 0.03:  # a small corner, which is mostly background
        extent, place = rng.uniform(0.2, 0.35, 2), rng.integers(2, size=2).astype(float)
    else:
        extent, place = rng.uniform(0.65, 1.1, 2).clip(max=1), rng.random(2)
    x, y = place * (1 - extent) * (width, height)
    box = (x, y, min(x + extent[0] * width, width), min(y + extent[1] * height, height))
    rgb, labels = _cut(rgb, labels, box, side, flip=rng.random() < 0.5)
    if rng.random() < 0.004:
        rgb, labels = np.full_like(rgb, rng.uniform(-50, 305, 3).clip(0, 255)), np.zeros_like(labels)
    else:
        rgb = _recolour(rgb, rng)
    if rng.random() < 0.06:  # so that blur alone does not mean "no object"
        rgb = cv2.GaussianBlur(rgb, (0, 0), side / 200)
    if rng.random() < 0.2:
        noise = rng.standard_normal(rgb.shape, np.float32) * rng.uniform(0, 8)
        rgb = (rgb + noise).clip(0, 255).astype(np.uint8)
    return rgb, labels


def close_view(rgb: np.ndarray, labels: np.ndarray, side: int, rng: Generator) -> View:
    """The object fills the frame, as it does in a box that a user draws."""
    x, y, width, height = cv2.boundingRect((labels[..., 1] > 128).astype(np.uint8))
    if min(width, height) < 32:
        return varied_view(rgb, labels, side, rng)
    left, top, right, bottom = rng.uniform(-0.04, 0.16, 4) * (width, height, width, height)
    x1, y1 = min(x + width + right, rgb.shape[1]), min(y + height + bottom, rgb.shape[0])
    rgb, labels = _cut(rgb, labels, (max(x - left, 0), max(y - top, 0), x1, y1), side, flip=rng.random() < 0.5)
    return _recolour(rgb, rng), labels


def whole_view(rgb: np.ndarray, labels: np.ndarray, side: int, rng: Generator) -> View:
    """The picture as the predictor would see it. Drawn pictures vary enough already."""
    return _cut(rgb, labels, (0, 0, rgb.shape[1], rgb.shape[0]), side, flip=False)


def _cut(rgb: np.ndarray, labels: np.ndarray, box: Box, side: int, flip: bool) -> View:
    def cut(pixels: np.ndarray) -> np.ndarray:
        view = np.array(Image.fromarray(pixels).resize((side, side), Image.Resampling.BILINEAR, box))
        return cv2.flip(view, 1) if flip else view

    return cut(rgb), cv2.merge([cut(plane) for plane in cv2.split(labels)])


def _recolour(rgb: np.ndarray, rng: Generator) -> np.ndarray:
    """Saturation, contrast, brightness and tint, as one affine map of the colours."""
    saturation = 0 if rng.random() < 0.05 else rng.uniform(0.6, 1.4)
    contrast = rng.uniform(0.7, 1.3)
    gain = rng.uniform(0.7, 1.3) * rng.uniform(0.93, 1.07, (3, 1))
    mix = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    offset = np.full((3, 1), (1 - contrast) * np.mean(cv2.mean(rgb)[:3]))
    return cv2.transform(rgb, gain * np.hstack([mix, offset]))
