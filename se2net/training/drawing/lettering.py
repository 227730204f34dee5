"""Words in the fonts that this computer has, and in those that come with Matplotlib."""

import string
from functools import cache

import numpy as np
from matplotlib import font_manager
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

LETTERS = list("eeeaaaoooiittnnssrrll" + string.ascii_lowercase)


@cache
def _families() -> list[list[str]]:
    """Font files by family, so that a family of many weights is drawn no more often than the rest."""
    families: dict[str, set[str]] = {}
    for entry in font_manager.fontManager.ttflist:
        font = font_manager.get_font(entry.fname)
        if font.scalable and all(font.get_char_index(ord(letter)) for letter in "Aaz09"):
            families.setdefault(entry.name, set()).add(entry.fname)
    return [sorted(files) for _, files in sorted(families.items())]


def _word(rng: Generator) -> str:
    if rng.random() < 0.1:
        return f"{rng.integers(100)}{rng.choice(['', '%', '!', '0'])}"
    return "".join(rng.choice(LETTERS, rng.integers(1, 8)))


def lettering(rng: Generator, bold: float = 0.5) -> np.ndarray:
    """One to three lines of made-up words, as uint8 alpha trimmed to the ink. A share `bold` are thickened."""
    files = _families()[rng.integers(len(_families()))]
    font = ImageFont.truetype(files[rng.integers(len(files))], 96)
    case = (str.upper, str.upper, str.title, str.lower)[rng.integers(4)]
    text = case("\n".join(_word(rng) for _ in range(rng.choice([1, 1, 1, 2, 3]))))
    stroke = int(rng.integers(1, 5)) if rng.random() < bold else 0
    canvas = Image.new("L", (1000, 520))
    ImageDraw.Draw(canvas).text((40, 30), text, 255, font, align="center", stroke_width=stroke)
    return np.asarray(canvas.crop(canvas.getbbox()))
