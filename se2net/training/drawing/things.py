"""Whole things for scenes: lettering, logos, products, boxes, comic figures and the objects of real photos."""

import cv2
import numpy as np
from numpy.random import Generator

from se2net.image.maps import disc
from se2net.training.drawing.lettering import lettering
from se2net.training.drawing.shapes import direction
from se2net.training.drawing.textures import Shape, blur, log_uniform, over, photo_texture, plain, random_colour

Layer = tuple[np.ndarray, np.ndarray]  # colours and alpha
SIDE = 400  # as DUTS's photos


def colour_unlike(rng: Generator, other: np.ndarray, by: float = 0.25) -> np.ndarray:
    while np.abs((colour := random_colour(rng)) - other).max() < by:
        pass
    return colour


def place(rng: Generator, layer: Layer, shape: Shape, fill: float) -> Layer:
    """The layer on a canvas of `shape`, scaled to fill that share of it, and now and then turned."""
    front, alpha = layer
    scale = fill * min(shape[0] / alpha.shape[0], shape[1] / alpha.shape[1])
    size = max(round(alpha.shape[1] * scale), 1), max(round(alpha.shape[0] * scale), 1)
    front, alpha = cv2.resize(front, size), cv2.resize(alpha, size, interpolation=cv2.INTER_AREA)
    angle = rng.normal(0, 15) if rng.random() < 0.2 and fill < 0.85 else 0
    move = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), angle, 1)
    move[:, 2] += (np.array(shape[::-1]) - size) * rng.uniform(0.25, 0.75, 2)
    front = cv2.warpAffine(front, move, shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return front, cv2.warpAffine(alpha, move, shape[::-1]).clip(0, 1)


def words(rng: Generator, behind: np.ndarray) -> Layer:
    alpha = np.pad(lettering(rng), 6) / np.float32(255)
    front = plain(rng, alpha.shape, colour_unlike(rng, behind, 0.35), graded=0.25)
    if rng.random() < 0.15:  # outlined
        front = over(front, colour_unlike(rng, behind), alpha)
        alpha = cv2.dilate(alpha, disc(4))
    return front, alpha


def flat_shape(rng: Generator) -> np.ndarray:
    """The alpha of a disc, ring, polygon, star, flower or blob, (SIDE, SIDE)."""
    kind, corners = rng.integers(5), int(rng.integers(3, 9))
    count = (120, corners, 2 * corners + 2, 120, 120)[kind]
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False) + rng.choice([-np.pi / 2, np.pi / 4, rng.uniform(0, 6)])
    radii = np.ones(count)
    if kind == 2:
        radii[1::2] = rng.uniform(0.35, 0.8)
    elif kind == 3:
        radii += rng.uniform(0.1, 0.45) * np.cos(corners * angles)
    elif kind == 4:
        radii += sum(rng.normal(0, 0.15) * np.cos(k * angles + rng.uniform(0, 6)) for k in range(1, 5))
    points = direction(angles) * radii[:, None] / radii.max() * [1, min(rng.uniform(0.5, 1.6), 1)]
    canvas = np.zeros((SIDE, SIDE), np.uint8)
    cv2.fillPoly(canvas, [((1 + 0.98 * points) * SIDE / 2).astype(np.int32)], 255, cv2.LINE_AA)
    if rng.random() < 0.2:
        cv2.fillPoly(canvas, [((1 + rng.uniform(0.5, 0.85) * points) * SIDE / 2).astype(np.int32)], 0, cv2.LINE_AA)
    return canvas / np.float32(255)


def printed(rng: Generator, front: np.ndarray, count: int) -> np.ndarray:
    """`front` with words and emblems on it."""
    for _ in range(count):
        ink = colour_unlike(rng, front.mean((0, 1)))
        mark = lettering(rng) / np.float32(255) if rng.random() < 0.55 else flat_shape(rng)
        layer = plain(rng, mark.shape, ink, graded=0), mark
        colours, alpha = place(rng, layer, front.shape[:2], rng.uniform(0.2, 0.65))
        front = over(colours, front, alpha)
    return front


def logo(rng: Generator, behind: np.ndarray) -> Layer:
    """Flat shapes, alone, overlapping, or beside a word."""
    alpha = flat_shape(rng)
    front = plain(rng, alpha.shape, colour_unlike(rng, behind), graded=0.3)
    if rng.random() < 0.2:  # an inked outline, as in a cartoon
        front = over(front, random_colour(rng) * 0.3, cv2.erode(alpha, np.ones((13, 13), np.uint8), borderValue=0))
    for _ in range(rng.choice([0, 0, 1, 2])):
        layer = plain(rng, alpha.shape, colour_unlike(rng, behind), graded=0.2), flat_shape(rng)
        colours, more = place(rng, layer, alpha.shape, rng.uniform(0.3, 0.9))
        front, alpha = over(colours, front, more), np.maximum(alpha, more)
    if alpha[SIDE // 2, SIDE // 2] and rng.random() < 0.4:
        front = printed(rng, front, 1)
    if rng.random() < 0.35:
        axis = int(rng.integers(2))
        colours, ink = place(rng, words(rng, behind), (SIDE, 2 * SIDE) if axis else (SIDE // 2, SIDE), 0.95)
        front, alpha = np.concatenate([front, colours], axis), np.concatenate([alpha, ink], axis)
    return front, alpha


def product(rng: Generator, behind: np.ndarray, photo: np.ndarray) -> Layer:
    """A bottle, jar, vase or ball: a solid of revolution, flat or shaded."""
    heights = np.linspace(0, 1, SIDE)
    kind, shoulder = rng.random(), rng.uniform(0.1, 0.4)
    if kind < 0.55:
        neck = rng.uniform(0.25, 0.9)
        radius = np.interp(heights, [shoulder, shoulder + log_uniform(rng, 0.002, 0.25)], [neck, 1])
    elif kind < 0.85:
        knots = rng.uniform(0.4, 1, (int(rng.integers(2, 6)), 1))
        radius = cv2.resize(knots, (1, SIDE), interpolation=cv2.INTER_CUBIC).astype(float)
    else:
        radius = np.sqrt(1.001 - (2 * heights - 1) ** 2)
    ends = np.minimum(heights, 1 - heights) / log_uniform(rng, 0.003, 0.08)
    radius = radius.ravel() / radius.max() * (0.7 + 0.3 * np.sqrt(1 - (1 - ends.clip(max=1)) ** 2))
    width = SIDE if kind >= 0.85 else int(SIDE * log_uniform(rng, 0.25, 0.9))
    across = (np.linspace(-1, 1, width) / radius[:, None]).astype(np.float32)  # ±1 on the outline
    alpha = ((1 - np.abs(across)) * width / 2).clip(0, 1)

    like_backdrop = rng.random() < 0.25  # such as white on white, which only its shading shows
    colour = (behind + rng.normal(0, 0.03)).clip(0, 1) if like_backdrop else colour_unlike(rng, behind, 0.15)
    front = plain(rng, alpha.shape, colour, graded=0)
    if rng.random() < 0.5:  # a cap
        front[: int(SIDE * shoulder * rng.uniform(0.3, 1))] = colour_unlike(rng, behind, 0.15)
    if rng.random() < 0.55:  # a label
        label = front[int(SIDE * rng.uniform(0.42, 0.55)) : int(SIDE * rng.uniform(0.68, 0.9))]
        margin = int(width * max(rng.uniform(-0.2, 0.2), 0))
        label = label[:, margin : width - margin]
        label[:] = photo_texture(rng, label.shape[:2], photo) if rng.random() < 0.2 else random_colour(rng)
        label[:] = printed(rng, label, int(rng.integers(2)))
    if like_backdrop or rng.random() < 0.55:
        across = across.clip(-1, 1)
        light = 1 - rng.uniform(0.06, 0.5) * (1 - np.sqrt(1 - across**2) + rng.uniform(-0.3, 0.3) * across)
        gloss = np.exp(-(((across - rng.uniform(-0.6, 0.6)) / rng.uniform(0.05, 0.3)) ** 2)) * rng.uniform(0, 0.4)
        front = over(np.ones(3, np.float32), front * light[..., None], gloss)
    return front, alpha


def box(rng: Generator, frame: Shape, behind: np.ndarray, photo: np.ndarray) -> Layer:
    """A printed carton, book or card, of about the frame's proportions. All of it is the object, not its emblem."""
    shape = tuple(int(side * min(rng.uniform(0.6, 1.4), 1)) for side in frame)
    front = plain(rng, shape, colour_unlike(rng, behind, 0.12), graded=0.4)
    if rng.random() < 0.3:
        top, bottom = sorted(rng.choice(shape[0], 2, replace=False))
        front[top:bottom] = photo_texture(rng, (bottom - top, shape[1]), photo)
    front = printed(rng, front, int(rng.integers(1, 4)))
    (height, width), canvas = shape, np.zeros(shape, np.uint8)
    dx, dy = (rng.uniform(0.04, 0.2, 2) * (width, height) * (rng.random() < 0.45)).astype(int)  # a side and a top show
    corners = [(0, dy), (dx, 0), (width, 0), (width, height - dy), (width - dx, height), (0, height)]
    cv2.fillPoly(canvas, [np.array(corners, np.int32)], 255, cv2.LINE_AA)
    front[:dy] *= rng.uniform(0.75, 1.15)
    front[:, width - dx :] *= rng.uniform(0.55, 0.9)
    rounded = blur(np.pad(canvas, 24) / np.float32(255), rounding := log_uniform(rng, 0.5, 8))[24:-24, 24:-24]
    return front, ((rounded - 0.5) * 3 * rounding + 0.5).clip(0, 1)


def real_object(photo: np.ndarray, mask: np.ndarray) -> Layer:
    """The object of a uint8 photo, trimmed to its mask, which must not be empty."""
    x, y, width, height = cv2.boundingRect((mask > 128).astype(np.uint8))
    window = np.s_[y : y + height, x : x + width]
    return photo[window] / np.float32(255), mask[window] / np.float32(255)


def figure(rng: Generator, behind: np.ndarray) -> Layer:
    """A comic figure or vehicle: flat parts with inked outlines. Many parts have the backdrop's own colour."""
    side = 2 * SIDE
    front, alpha = np.empty((side, side, 3), np.uint8), np.zeros((side, side), np.uint8)
    ink = (random_colour(rng, 0.8) * 50 if behind.mean() > 0.35 else 255 - random_colour(rng) * 50).tolist()
    line, unpainted = int(log_uniform(rng, 2, 14)), rng.uniform(0.3, 1)
    front[:] = ink

    def part(centre: np.ndarray, size: np.ndarray, angle: float = 0, inked: bool = False) -> None:
        corners = cv2.boxPoints((tuple(centre), tuple(size), np.degrees(angle)))
        roundness = rng.choice([2, 2, 3.5, 12])  # a superellipse, from an ellipse to nearly a rectangle
        unit = direction(np.linspace(0, 2 * np.pi, 80))
        unit = np.sign(unit) * np.abs(unit) ** (2 / roundness)
        points = centre + unit @ np.stack([corners[1] - corners[0], corners[2] - corners[1]]) / 2
        if rng.random() < 0.12:
            points = np.stack([corners[0], corners[3], (corners[1] + corners[2]) / 2])
        fill = behind if rng.random() < unpainted else random_colour(rng, 0.15)
        for canvas, inside, rim in ((front, ink if inked else (fill * 255).tolist(), ink), (alpha, 255, 255)):
            cv2.fillPoly(canvas, [points.astype(np.int32)], inside, cv2.LINE_AA)
            cv2.polylines(canvas, [points.astype(np.int32)], True, rim, line, cv2.LINE_AA)

    middle, body = np.full(2, side / 2), rng.uniform(120, 320, 2)
    spread = log_uniform(rng, 0.02, 0.7)
    limbs = [(-0.25, 0.4, np.pi / 2), (0.25, 0.4, np.pi / 2)] * (rng.random() < 0.8)
    limbs += [(x, -0.3, np.pi / 2 - x * rng.uniform(0, 4)) for x in (-0.55, 0.55)] * (rng.random() < 0.7)
    limbs += [(*direction(angle) * 0.4, angle) for angle in rng.uniform(0, 2 * np.pi, rng.integers(3))]
    for x, y, angle in limbs:
        root, angle = middle + body * (x, y), angle + rng.normal(0, spread)
        length, width = rng.uniform(80, 220), rng.uniform(25, 70)
        part(root + direction(angle) * length / 2, np.array([length, width]), angle)
        if rng.random() < 0.5:  # a hand, a shoe or a wheel
            part(root + direction(angle) * length, width * rng.uniform(1, 2, 2), inked=rng.random() < 0.3)
    part(middle, body)
    for _ in range(rng.integers(3)):  # pockets and windows
        part(middle + body * rng.uniform(-0.2, 0.2, 2), body * rng.uniform(0.1, 0.35, 2))
    if rng.random() < 0.85:
        size = rng.uniform(90, 200) * rng.uniform(0.85, 1.15, 2)
        head = middle - (body[0] * rng.normal(0, 0.15), 0.45 * (body[1] + size[1]))
        for x in ([], [0], [-0.35, 0.35])[rng.integers(3)]:  # a hat, or ears
            part(head + size * (x, -0.55), size * rng.uniform(0.3, 1 - abs(x), 2))
        part(head, size)
        for x, y, width in ((-0.18, -0.08, 0.1), (0.18, -0.08, 0.1), (0, 0.22, rng.uniform(0.1, 0.4))):
            part(head + size * (x, y), size * (width, rng.uniform(0.04, 0.14)), inked=rng.random() < 0.7)
    return real_object(cv2.pyrDown(front), cv2.pyrDown(alpha))
