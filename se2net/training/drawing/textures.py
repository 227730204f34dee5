"""Random fields, colours and backdrops, and what a camera does to a picture."""

import cv2
import numpy as np
from numpy.random import Generator

Shape = tuple[int, ...]  # height and width


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def noise(rng: Generator, shape: Shape, cells: int) -> np.ndarray:
    """Smooth noise of deviation about 1, with `cells` bumps along each side."""
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)


def blur(pixels: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(pixels, (0, 0), sigma)


def over(front: np.ndarray, back: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return back + alpha[..., None] * (front - back)


def random_colour(rng: Generator, grey: float = 0.35) -> np.ndarray:
    """RGB. A share `grey` of them are near neutral, white and black included."""
    neutral = rng.random() < grey
    colour = rng.uniform(-0.15, 1.3) + rng.normal(0, 0.02, 3) if neutral else rng.uniform(-0.1, 1.1, 3)
    return colour.clip(0, 1).astype(np.float32)


def plain(rng: Generator, shape: Shape, colour: np.ndarray, graded: float = 0.5) -> np.ndarray:
    """One colour. A share `graded` of them fade along a line, or away from a point."""
    picture = np.tile(colour, (*shape, 1))
    if rng.random() >= graded:
        return picture
    y, x = np.meshgrid(*(np.linspace(-0.5, 0.5, n, dtype=np.float32) for n in shape), indexing="ij", sparse=True)
    if rng.random() < 0.6:
        angle = np.pi / 2 if rng.random() < 0.6 else rng.uniform(0, 2 * np.pi)
        ramp = 0.5 + x * float(np.cos(angle)) + y * float(np.sin(angle))
    else:
        ramp = 1.4 * np.hypot(x - rng.normal(0, 0.1), y - rng.normal(0, 0.1))
    other = (colour + rng.normal(0, 0.12) + rng.normal(0, 0.04, 3)).clip(0, 1).astype(np.float32)
    return over(other, picture, ramp.clip(0, 1))


def photo_texture(rng: Generator, shape: Shape, photo: np.ndarray) -> np.ndarray:
    """A random part of a uint8 photo, enlarged up to four times."""
    zoom = max(log_uniform(rng, 0.7, 4), shape[0] / photo.shape[0], shape[1] / photo.shape[1])
    height, width = (max(int(side / zoom), 1) for side in shape)
    y, x = rng.integers(photo.shape[0] - height + 1), rng.integers(photo.shape[1] - width + 1)
    part = cv2.resize(photo[y : y + height, x : x + width], shape[::-1], interpolation=cv2.INTER_CUBIC)
    return part / np.float32(255)


def grain(rng: Generator, shape: Shape) -> np.ndarray:
    """A gain about 1, like the surface of gravel, cloth, wood or grass."""
    cell = log_uniform(rng, 1, 7)
    stretch = log_uniform(rng, 2, 20) if rng.random() < 0.4 else 1
    cells = [max(int(shape[0] / cell), 2), max(int(shape[1] / cell / stretch), 2)]
    field = rng.standard_normal(tuple(rng.permutation(cells)), np.float32)
    return 1 + log_uniform(rng, 0.02, 0.3) * cv2.resize(field, shape[::-1], interpolation=cv2.INTER_CUBIC)[..., None]


def cast_shadow(rng: Generator, back: np.ndarray, alpha: np.ndarray, darkest: float) -> np.ndarray:
    """`back`, darkened by a shifted and blurred copy of the object."""
    move = np.array([[1, 0, rng.normal(0, 8)], [0, 1, rng.normal(3, 8)]])
    shadow = cv2.warpAffine(alpha, move, alpha.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return back * (1 - rng.uniform(0.1, darkest) * blur(shadow, log_uniform(rng, 1.2, 8)))[..., None]


def photograph(rng: Generator, picture: np.ndarray, clean: float) -> np.ndarray:
    """The picture as uint8. All but a share `clean` get sharpening, sensor noise and JPEG artefacts at random."""
    if rng.random() < clean:
        return (picture * 255 + 0.5).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        picture = picture + rng.uniform(0.2, 1) * (picture - blur(picture, 1))
    sensor = rng.standard_normal((*picture.shape[:2], 1), np.float32) * rng.uniform(0, 4)
    rgb = (picture * 255 + 0.5 + sensor).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.6:
        _, jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 97))])
        rgb = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))[..., ::-1].copy()
    return rgb
