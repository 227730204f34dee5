"""Hair and fur: translucent strands, in tufts, that grow from a silhouette."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from se2net.training.drawing.shapes import direction, outline_points
from se2net.training.drawing.textures import blur, log_uniform, noise

POINTS = 10  # along a strand
LAYERS = 6  # each has its own brightness and opacity


@dataclass(frozen=True)
class Coat:
    length: float  # pixels
    lean: float  # radians from the outward normal: near ±π/2, hair flows along the outline
    spread: float  # radians between tufts
    bend: float  # radians between points of a strand: large values curl
    tuft: int  # strands in a tuft
    tuft_width: float
    taper: float  # 1 joins a tuft's tips, and under 0 they fan out
    density: float  # strands for each pixel of outline

    @classmethod
    def random(cls, rng: Generator) -> "Coat":
        flowing = rng.random() < 0.3
        return cls(
            length=log_uniform(rng, 30, 130) if flowing else log_uniform(rng, 4, 55),
            lean=float(rng.choice([-1, 1])) * (rng.uniform(1.2, 1.6) if flowing else rng.uniform(0, 1.25)),
            spread=log_uniform(rng, 0.05, 0.25 if flowing else 0.7),
            bend=log_uniform(rng, 0.02, 0.2) if rng.random() < 0.7 else rng.uniform(0.3, 0.8),
            tuft=int(log_uniform(rng, 1, 30)),
            tuft_width=log_uniform(rng, 0.8, 5),
            taper=rng.uniform(-1, 1),
            density=log_uniform(rng, 0.3, 2.5) if flowing else log_uniform(rng, 1, 7),
        )


def grow_hair(rng: Generator, body: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The alpha of a square `body` with a coat on it, and the coat's shading as a gain about 1."""
    coat, side = Coat.random(rng), len(body)
    flow = noise(rng, body.shape, 5) * rng.uniform(0, 0.6)
    reach = np.exp(noise(rng, body.shape, int(rng.integers(2, 14))) * rng.uniform(0.1, 0.6))

    def strands(roots: np.ndarray, angles: np.ndarray) -> np.ndarray:
        x, y = roots.clip(0, side - 1).astype(int).T
        return _tufts(rng, coat, roots, angles + coat.lean + flow[y, x], reach[y, x])

    roots, outward = outline_points(rng, body, int(1.3 * side * coat.density / coat.tuft) + 1)
    depth = rng.uniform(0, 2 + 0.3 * coat.length * np.cos(coat.lean), (len(roots), 1))
    fringe = strands(roots - depth * direction(outward), outward)

    # The coat inside the body only shades it. It lies as the nearest part of the fringe does.
    inner = rng.uniform(0, side, (int(0.6 * side**2 / coat.length / coat.tuft) + 1, 2))
    nearest = np.linalg.norm(inner[:, None] - roots[:40], axis=2).argmin(1)
    inside = strands(inner, outward[nearest])

    alpha, shade = blur(body, log_uniform(rng, 0.5, 2.5)), np.ones_like(body)
    contrast, solid = log_uniform(rng, 0.06, 0.45), rng.uniform(0.35, 1)
    for layer in range(LAYERS):
        tone = float(np.exp(rng.normal(0, contrast)))
        drawn = _draw(fringe[layer::LAYERS], side) * (solid * rng.uniform(0.6, 1))
        if layer < 2:  # the far side of the coat is out of focus
            drawn = blur(drawn, log_uniform(rng, 0.4, 2.5))
        alpha += drawn * (1 - alpha)
        shade += np.maximum(drawn, _draw(inside[layer::LAYERS], side) * body) * (tone - shade)

    if rng.random() < 0.6:  # stray hairs and whiskers
        stray = Coat(log_uniform(rng, 15, 110), coat.lean * rng.random(), 0.5, log_uniform(rng, 0.02, 0.4), 1, 1, 0, 0)
        roots, outward = outline_points(rng, body, int(log_uniform(rng, 2, 40)))
        drawn = _draw(_tufts(rng, stray, roots, outward + stray.lean, np.ones(len(roots))), side) * rng.uniform(0.3, 1)
        alpha += drawn * (1 - alpha)
        shade += drawn * (log_uniform(rng, 0.8, 1.6) - shade)
    return alpha, shade


def _tufts(rng: Generator, coat: Coat, roots: np.ndarray, angles: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """(strands, POINTS, 2): a tuft at each root."""
    tufts = len(roots)
    turns = rng.normal(0, coat.bend, (tufts, 1, 1)) + rng.normal(0, coat.bend * 0.7, (tufts, 1, POINTS))
    turns = turns + rng.normal(0, coat.bend * 0.3 + 0.02, (tufts, coat.tuft, POINTS))
    headings = (angles + rng.normal(0, coat.spread, tufts))[:, None, None] + turns.cumsum(2)
    lengths = coat.length * reach * rng.gamma(4, 0.2, tufts)
    steps = lengths[:, None] * rng.uniform(0.45, 1.1, (tufts, coat.tuft)) / POINTS
    paths = (direction(headings) * steps[..., None, None]).cumsum(2)  # (tufts, strands, POINTS, 2)
    paths -= paths[:, :, :1]
    apart = rng.normal(0, coat.tuft_width, (tufts, coat.tuft, 1, 2)) * np.linspace(1, 1 - coat.taper, POINTS)[:, None]
    return (roots[:, None, None] + paths + apart).reshape(-1, POINTS, 2)


def _draw(strands: np.ndarray, side: int) -> np.ndarray:
    """Coverage in 0..1. Strands are drawn at twice the size, and thin towards their tips."""
    canvas = np.zeros((2 * side, 2 * side), np.uint8)
    points = (strands * 16).astype(np.int32)
    cv2.polylines(canvas, list(points), False, 170, 1, cv2.LINE_AA, 3)
    cv2.polylines(canvas, list(points[:, : POINTS * 2 // 3]), False, 255, 1, cv2.LINE_AA, 3)
    return (cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA) * np.float32(1.3 / 255)).clip(max=1)
