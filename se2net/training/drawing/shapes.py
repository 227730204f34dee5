"""Silhouettes as a close look meets them: solid bodies, thin parts and gaps."""

import cv2
import numpy as np
from numpy.random import Generator

from se2net.training.drawing.lettering import lettering
from se2net.training.drawing.textures import blur, log_uniform, noise

UP = 3  # a canvas is this many times the picture's size, and reducing it antialiases the outline


def silhouette(rng: Generator, side: int, mask: np.ndarray, parts: bool) -> np.ndarray:
    """Alpha, (side, side). `mask` is a real uint8 mask, whose outline may be borrowed. `parts` adds thin parts."""
    canvas = _body(rng, side * UP, mask)
    if rng.random() < 0.35:
        _cut_gaps(rng, canvas)
    if parts:
        for start, angle in zip(*outline_points(rng, _reduced(canvas), int(rng.integers(1, 6))), strict=True):
            add_part = (_rod, _rod, _rod, _wheel, _wheel, _links, _bars)[rng.integers(7)]
            add_part(rng, canvas, start, angle + rng.normal(0, 0.6), log_uniform(rng, 0.9, 14))
    return _reduced(canvas)


def openwork(rng: Generator, side: int, mask: np.ndarray) -> np.ndarray:
    """Alpha of a thing that is mostly gaps, such as a plant, a wheel or rigging: many thin parts of one kind."""
    canvas = _body(rng, side * UP, mask)
    canvas = cv2.erode(canvas, np.ones((UP * int(rng.integers(1, 30)),) * 2, np.uint8))
    add_part, most = ((_twig, 9), (_twig, 9), (_rod, 40), (_wheel, 4), (_bars, 6))[rng.integers(5)]
    width, count = log_uniform(rng, 1, 5), int(rng.integers(most // 3, most)) + 1
    for start, angle in zip(*outline_points(rng, _reduced(canvas), count), strict=True):
        add_part(rng, canvas, start, angle + rng.normal(0, 0.6), width * rng.uniform(0.7, 1.4))
    return _reduced(canvas)


def outline_points(rng: Generator, alpha: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Random (x, y) points on the outline, and the outward angle at each. With no outline, points anywhere."""
    smooth = blur(alpha, 3)
    ys, xs = np.nonzero(np.abs(smooth - 0.6) < 0.2)
    if not len(xs):
        return rng.uniform(0, len(alpha), (count, 2)), rng.uniform(0, 2 * np.pi, count)
    chosen = rng.integers(len(xs), size=count)
    ys, xs = ys[chosen], xs[chosen]
    slope_y, slope_x = np.gradient(smooth)
    return np.c_[xs, ys] + rng.random((count, 2)), np.arctan2(-slope_y[ys, xs], -slope_x[ys, xs])


def direction(angle: float | np.ndarray) -> np.ndarray:
    return np.stack([np.cos(angle), np.sin(angle)], -1)


def _reduced(canvas: np.ndarray) -> np.ndarray:
    side = len(canvas) // UP
    return cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255)


def _body(rng: Generator, side: int, mask: np.ndarray) -> np.ndarray:
    kind = rng.random()
    outline = np.argwhere(cv2.Canny(mask, 100, 200))
    if kind < 0.35 and len(outline):  # a real outline, enlarged and smoothed
        y, x = outline[rng.integers(len(outline))] + rng.normal(0, 5, 2)
        extent = int(rng.uniform(40, 150))
        part = blur(cv2.getRectSubPix(mask, (extent, extent), (float(x), float(y))), 0.9)
        inside = cv2.resize(part, (side, side), interpolation=cv2.INTER_CUBIC) > 128
    elif kind < 0.62:
        inside = noise(rng, (side, side), int(rng.integers(2, 6))) > rng.uniform(-0.2, 0.4)
    elif kind < 0.94:
        inside = _made_thing(rng, side) > 128
    else:
        words = lettering(rng)
        centre = rng.uniform(0.3, 0.7) * words.shape[1], rng.uniform(0.3, 0.7) * words.shape[0]
        extent = int(rng.uniform(70, 260))
        inside = cv2.resize(cv2.getRectSubPix(np.pad(words, 1), (extent, extent), centre), (side, side)) > 128
    return inside.astype(np.uint8) * 255


def _made_thing(rng: Generator, side: int) -> np.ndarray:
    """Straight sides, corners and arcs."""
    canvas = np.zeros((side, side), np.uint8)
    for _ in range(rng.integers(1, 5)):
        box = tuple(rng.uniform(0, side, 2)), tuple(rng.uniform(0.1, 1.3, 2) * side), rng.uniform(0, 180)
        if rng.random() < 0.45:
            cv2.ellipse(canvas, box, 255, -1)
        else:
            cv2.fillPoly(canvas, [(cv2.boxPoints(box) + rng.normal(0, 20, (4, 2))).astype(np.int32)], 255)
    rounding = int(rng.integers(5, 40)) if rng.random() < 0.5 else 1
    return cv2.blur(canvas, (rounding, rounding))


def _curve(rng: Generator, start: np.ndarray, angle: float, length: float) -> np.ndarray:
    """17 points from `start`. Half of all curves are straight."""
    bend = 0 if rng.random() < 0.5 else rng.uniform(0, 0.2)
    angles = angle + np.cumsum(rng.normal(0, bend) + rng.normal(0, bend / 2, 16))
    return start + np.vstack([[0, 0], np.cumsum(direction(angles), 0) * length / 16])


def _stroke(canvas: np.ndarray, points: np.ndarray, width: float) -> None:
    cv2.polylines(canvas, [(points * UP * 8).astype(np.int32)], False, 255, max(round(width * UP), 1), shift=3)


def _rod(rng: Generator, canvas: np.ndarray, start: np.ndarray, angle: float, width: float) -> None:
    path = _curve(rng, start, angle, log_uniform(rng, 12, 170))
    _stroke(canvas, path, width)
    if rng.random() < 0.35:
        cv2.circle(canvas, (path[-1] * UP).astype(int).tolist(), int(rng.uniform(3, 22) * UP), 255, -1)


def _wheel(rng: Generator, canvas: np.ndarray, start: np.ndarray, angle: float, width: float) -> None:
    """A handle, or if it is large, a wheel with spokes."""
    radius = log_uniform(rng, 8, 130)
    centre = start + 0.8 * radius * direction(angle)
    rim = centre + radius * direction(np.linspace(0, 2 * np.pi, 97))
    _stroke(canvas, rim, min(width + 1, radius / 2))
    if radius > 30 and rng.random() < 0.7:
        spoke = log_uniform(rng, 0.7, 3)
        for end in rim[:: int(rng.integers(3, 14))]:
            _stroke(canvas, np.array([centre + rng.normal(0, 3, 2), end]), spoke)


def _links(rng: Generator, canvas: np.ndarray, start: np.ndarray, angle: float, width: float) -> None:
    """A chain, or leaves on a stalk."""
    length, leaves = log_uniform(rng, 20, 170), rng.random() < 0.6
    path, size = _curve(rng, start, angle, length), length / 6 * UP + 6
    _stroke(canvas, path, min(width, 1.2))
    for point in path[::2]:
        turn = np.degrees(angle) + leaves * rng.normal(0, 50)
        cv2.ellipse(canvas, (tuple(point * UP), (size, size * rng.uniform(0.3, 0.6)), turn), 255, -1 if leaves else 5)


def _twig(rng: Generator, canvas: np.ndarray, start: np.ndarray, angle: float, width: float) -> None:
    """A stalk with pointed leaves, which are blades or needles if they are narrow."""
    path, length = _curve(rng, start, angle, rng.uniform(40, 170)), width * log_uniform(rng, 4, 14)
    _stroke(canvas, path, width / 2)
    along = np.linspace(0, 1, 9)[:, None]
    bulge = np.sin(np.pi * along) * log_uniform(rng, 0.04, 0.3)
    for root in path[:: -int(rng.integers(1, 4))]:
        turn, size = angle + rng.normal(0, 0.9), length * rng.uniform(0.6, 1.3)
        rib, across = along * direction(turn), bulge * direction(turn + np.pi / 2)
        leaf = root + size * np.vstack([rib + across, (rib - across)[::-1]])
        cv2.fillPoly(canvas, [(leaf * UP).astype(np.int32)], 255)


def _bars(rng: Generator, canvas: np.ndarray, start: np.ndarray, angle: float, width: float) -> None:
    """A railing, or with many rungs, a net."""
    path, count = _curve(rng, start, angle, log_uniform(rng, 20, 170)), int(rng.integers(2, 8))
    gap = direction(angle + np.pi / 2) * (width / 2 + log_uniform(rng, 4, 25))
    for bar in range(count):
        _stroke(canvas, path + gap * bar, width / 2 + 0.5)
    for point in path[:: rng.choice([16, 16, 4, 2])]:
        _stroke(canvas, np.array([point, point + gap * (count - 1)]), width / 2 + 0.5)


def _cut_gaps(rng: Generator, canvas: np.ndarray) -> None:
    for start, angle in zip(*outline_points(rng, _reduced(canvas), int(rng.integers(1, 5))), strict=True):
        path = _curve(rng, start, angle + np.pi + rng.normal(0, 0.5), log_uniform(rng, 10, 80))
        if rng.random() < 0.6:
            mouth = rng.normal(0, log_uniform(rng, 2, 12), 2)
            wedge = np.vstack([path - mouth * np.linspace(1, 0, len(path))[:, None], path[0] + mouth * 2])
            cv2.fillPoly(canvas, [(wedge * UP).astype(np.int32)], 0)
        else:
            cv2.ellipse(canvas, (tuple(path[8] * UP), tuple(rng.uniform(4, 36, 2) * UP), rng.uniform(0, 180)), 0, -1)
