"""The labelled figure of every step, for the page, the shell and notebooks."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from se2net.figures.maps import shade
from se2net.image import Photo
from se2net.image.photo import Size

GAP, HEADING, LEAST_CELL = 12, 40, 400  # pixels


def labelled_figure(
    photo: np.ndarray, rows: Mapping[str, Mapping[str, np.ndarray]], shading: str, title: str
) -> np.ndarray:
    """Draw the photo, then for each branch a row of labelled maps of the photo's size, over a line of `title`."""
    height, width = photo.shape[:2]
    cell, columns = max(width, LEAST_CELL), 1 + max(map(len, rows.values()))
    sheet = Image.new("RGB", (columns * (cell + GAP) + GAP, len(rows) * (height + HEADING) + HEADING + GAP), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(22)

    def place(row: int, column: int, label: str, pixels: np.ndarray) -> None:
        x, y = GAP + column * (cell + GAP), row * (height + HEADING) + HEADING
        draw.text((x + cell // 2, y - 8), label, "black", font, anchor="ms")
        sheet.paste(Image.fromarray(pixels), (x + (cell - width) // 2, y))

    place(0, 0, "Photo", photo)
    for row, (branch, steps) in enumerate(rows.items()):
        for column, (step, values) in enumerate(steps.items(), 1):
            place(row, column, f"{branch.capitalize()}: {step}", shade(values, photo, shading))
    draw.text((GAP, sheet.height - GAP), title, "#444", ImageFont.load_default(18), anchor="ls")
    return np.asarray(sheet)


def checkerboard(size: Size) -> np.ndarray:
    across, down = (np.arange(side) // 12 % 2 == 1 for side in size)
    return np.dstack([np.where(down[:, None] ^ across, np.uint8(204), np.uint8(255))] * 3)


def on_checkerboard(picture: Photo) -> np.ndarray:
    """Show a picture's transparency, as (H, W, 3) sRGB."""
    rgb = replace(picture, alpha=None).to_srgb()
    if picture.alpha is None:
        return rgb
    board = checkerboard(picture.size).astype(np.float32)
    return (board + picture.alpha[..., None] / 255 * (rgb - board) + 0.5).astype(np.uint8)
