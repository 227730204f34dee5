"""The pictures that editor.js shows: the whole photo, and what is in view at up to the photo's own resolution."""

import math
from dataclasses import replace

import cv2
import numpy as np

from se2net.cutout.compose import backdrop, cut_out
from se2net.cutout.framing import lay_out
from se2net.cutout.selection import Click, Pick
from se2net.cutout.style import Style
from se2net.figures.sheet import checkerboard
from se2net.image import WHOLE, Photo, Window, colour
from se2net.image.photo import scaled, shrink
from se2net.result import Saliency
from se2net.server.choices import Choices
from se2net.server.markup import editing, source
from se2net.server.state import AppState

HINTS = {
    "include": "Click what is missing.",
    "exclude": "Click what should go.",
    "keep": "Click each object to keep.",
    "drop": "Click each object to drop.",
    "box": "Drag a box round the object that you want.",
    "paint": "Paint over what is missing.",
    "erase": "Paint over what should go.",
}
MAX_VIEW_PIXELS = 2_500_000
EXACT_PIXELS = 700_000  # a view at 100% is lossless up to this size
TINT, GHOST = (105, 15, 120), 0.33  # what is removed shows through this colour, or the background, by this share


def pictures(state: AppState, choices: Choices, result: Saliency) -> str:
    photo, style = state.photo(choices.photo), state.style(choices, preview=True)
    style = Style(style.background, threshold=style.threshold)
    preview, behind = photo.preview, None
    alpha = shrink(result.alpha, preview.size)
    if style.background is not None:
        behind = colour.convert(backdrop(preview, alpha, style, lay_out(alpha, style)), preview.profile, None)
    layers = [(WHOLE, source(_composed(preview, alpha, style, behind, choices.ghost)))]

    if result.photo is photo.full and (view := choices.in_view()):
        window, scale = view
        rows, columns = window.slices(photo.full.size)
        corners = columns.start, rows.start, columns.stop, rows.stop  # on whole pixels, so that a stroke lands on them
        window = Window(*np.divide(corners, photo.full.size * 2).tolist())
        part = photo.full.cropped(window)
        size = scaled(part.size, min(scale, 1, math.sqrt(MAX_VIEW_PIXELS / math.prod(part.size))))
        behind = None if behind is None else behind[window.slices(preview.size)]
        sharp = _composed(part.resized(size), shrink(result.alpha[rows, columns], size), style, behind, choices.ghost)
        layers.append((window, source(sharp, exact=size == part.size and math.prod(size) <= EXACT_PIXELS)))
    return editing(choices.photo or "", photo.full.size, preview.size, choices.action_count(), layers)


def hint(choices: Choices, result: Saliency) -> str:
    """What the tool does, or that the last click did nothing."""
    last = result.settings.selection.edits[-1:]
    if last and isinstance(click := last[0], Click | Pick):
        adds = click.include if isinstance(click, Click) else click.verb != "drop"
        around = Window(*(np.array(click.point * 2) + (-0.03, -0.03, 0.03, 0.03)).clip(0, 1).tolist())
        if adds and not result.alpha[around.slices(result.photo.size)].any():
            return "No object was found there: try a box, or the brush."
    moving = "hold Space or use two fingers" if choices.tool in ("box", "paint", "erase") else "drag"
    return f"{HINTS[choices.tool]} Scroll or pinch to zoom, and {moving} to move."


def _composed(photo: Photo, alpha: np.ndarray, style: Style, behind: np.ndarray | None, ghost: bool) -> np.ndarray:
    """The cut-out in sRGB on its background. With `ghost`, what is removed shows faintly, so a missed part is seen."""
    size = photo.size
    if behind is None:
        behind = np.full((1, 1, 3), TINT, np.uint8) if ghost else checkerboard(size)
    behind = cv2.resize(behind, size)
    if ghost:
        behind = cv2.addWeighted(behind, 1 - GHOST, photo.to_srgb(), GHOST, 0)
    layer = cut_out(photo, alpha, replace(style, background=None))
    assert layer.alpha is not None
    share = layer.alpha / np.float32(255)
    return cv2.blendLinear(replace(layer, alpha=None).to_srgb(), behind, share, 1 - share)
