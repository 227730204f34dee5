"""The pictures that explain a result: arrays in, RGB arrays out."""

import cv2
import numpy as np

from se2net.cutout.tiles import Pass
from se2net.errors import SE2NetError
from se2net.image import Window, to_uint8
from se2net.refine.edge_guided import Vote

SHADINGS = ("Grey", "Heat", "Overlay")
# From Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
GAINED, LOST, LINE, BOX = (86, 180, 233), (230, 159, 0), (255, 255, 255), (204, 121, 167)
PASSES = (LOST, GAINED)  # of the detail stage
KINDS = {"Solid": (0, 114, 178), "Hair or fur": (230, 159, 0), "See-through": (0, 158, 115)}
ZOOM = 4  # so that a box's outline fits between pixels


def shade(values: np.ndarray, photo: np.ndarray, shading: str) -> np.ndarray:
    """A map in 0..1 as grey, as heat, or as light on a darkened photo of the same size."""
    if shading not in SHADINGS:
        raise SE2NetError(f"the shadings are {', '.join(SHADINGS)}, not {shading!r}")
    levels = to_uint8(values)
    if shading == "Grey":
        return cv2.merge([levels] * 3)
    if shading == "Heat":
        return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    lit = (photo * np.float32(0.55) + np.array([255, 220, 0], np.float32) * 0.45).astype(np.uint8)
    return cv2.blendLinear(lit, photo // 2, values, 1 - values)


def difference(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, int, int]:
    """Two maps cut at one half: the picture of where they differ, and the pixels gained and lost."""
    was, now = before > 0.5, after > 0.5
    palette = np.array([(16, 16, 20), LOST, GAINED, (72, 72, 80)], np.uint8)
    return palette[was + np.uint8(2) * now], int((now & ~was).sum()), int((was & ~now).sum())


def line_on_photo(line: np.ndarray, photo: np.ndarray) -> np.ndarray:
    return np.where(line[..., None], np.array(LINE, np.uint8), photo // 3)


def boxes(before: np.ndarray, vote: Vote) -> np.ndarray:
    """Figure 4: the line, the boxes on it, and the pixels that they flipped, `ZOOM` times enlarged."""
    picture = difference(before, vote.region)[0]
    picture[vote.line] = LINE
    picture = cv2.resize(picture, None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_NEAREST)
    for rows, columns in vote.boxes:
        corner, opposite = (columns.start * ZOOM, rows.start * ZOOM), (columns.stop * ZOOM - 1, rows.stop * ZOOM - 1)
        cv2.rectangle(picture, corner, opposite, BOX)
    return picture


def tiles_on_photo(photo: np.ndarray, window: Window, passes: list[Pass]) -> np.ndarray:
    """Outline the tiles of each pass of the detail stage, which ran in `window`."""
    picture = photo // 3 * 2
    part = picture[window.slices((photo.shape[1], photo.shape[0]))]
    for step, colour in zip(passes, PASSES, strict=False):
        scale = np.array(part.shape[1::-1]) / step.size
        for corner in step.corners:
            start, end = corner * scale, (corner + step.core) * scale
            cv2.rectangle(part, start.astype(int).tolist(), end.astype(int).tolist(), colour, 2)
    return picture


def kinds_on_photo(photo: np.ndarray, window: Window, kinds: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Tint the object by the kind map of `window`. `alpha` is uint8 at the photo's size."""
    size = photo.shape[1], photo.shape[0]
    hair, see_through = (window.paste(plane, size) for plane in cv2.split(kinds))
    colours = np.dstack([1 - hair - see_through, hair, see_through]) @ np.array(list(KINDS.values()), np.float32)
    grey = photo.mean(2, keepdims=True) / 2
    return (grey + alpha[..., None] / 255 * (0.75 * colours - grey / 2)).astype(np.uint8)


def busiest(before: np.ndarray, vote: Vote) -> tuple[float, float]:
    """Where most pixels were flipped, as shares of the width and height."""
    flips = ((before > 0.5) != (vote.region > 0.5)) + 0.01 * vote.line
    if not flips.any():
        return 0.5, 0.5
    y, x = np.unravel_index(cv2.GaussianBlur(flips, (0, 0), 6).argmax(), flips.shape)
    return (int(x) + 0.5) / flips.shape[1], (int(y) + 0.5) / flips.shape[0]
