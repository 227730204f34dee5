"""The pictures that explain a result: arrays in, RGB arrays out."""

from collections.abc import Mapping

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from se2net.image import to_uint8
from se2net.refine.edge_guided import Vote

SHADINGS = ("Grey", "Heat", "Overlay")
# From Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
GAINED, LOST, LINE, BOX = (86, 180, 233), (230, 159, 0), (255, 255, 255), (204, 121, 167)
ZOOM = 4  # so that a box's outline fits between pixels


def shade(values: np.ndarray, photo: np.ndarray, shading: str) -> np.ndarray:
    """A map in 0..1 as grey, as heat, or as light on a darkened photo of the same size."""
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
    return palette[was + 2 * now], int((now & ~was).sum()), int((was & ~now).sum())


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


def busiest(before: np.ndarray, vote: Vote) -> tuple[float, float]:
    """Where most pixels were flipped, as shares of the width and height."""
    flips = ((before > 0.5) != (vote.region > 0.5)) + 0.01 * vote.line
    if not flips.any():
        return 0.5, 0.5
    y, x = np.unravel_index(cv2.GaussianBlur(flips, (0, 0), 6).argmax(), flips.shape)
    return (int(x) + 0.5) / flips.shape[1], (int(y) + 0.5) / flips.shape[0]


def figure(photo: np.ndarray, rows: Mapping[str, Mapping[str, np.ndarray]]) -> np.ndarray:
    """One sheet: the photo, then for each branch a row of labelled pictures of the photo's size."""
    height, width = photo.shape[:2]
    gap, heading, cell = 12, 40, max(width, 260)
    columns = 1 + max(map(len, rows.values()))
    sheet = Image.new("RGB", (columns * (cell + gap) + gap, len(rows) * (height + heading) + gap), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(24)

    def place(row: int, column: int, label: str, pixels: np.ndarray) -> None:
        x, y = gap + column * (cell + gap), row * (height + heading) + heading
        draw.text((x + cell // 2, y - 8), label, "black", font, anchor="ms")
        sheet.paste(Image.fromarray(pixels), (x + (cell - width) // 2, y))

    place(0, 0, "Photo", photo)
    for row, (branch, steps) in enumerate(rows.items()):
        for column, (step, pixels) in enumerate(steps.items(), 1):
            place(row, column, f"{branch.capitalize()}: {step}", pixels)
    return np.asarray(sheet)
