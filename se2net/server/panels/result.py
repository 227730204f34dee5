"""The result beside the photo: a wipe, a framed cut-out, or the surface that tools work on."""

from dataclasses import replace

import cv2
import numpy as np

from se2net.cutout.compose import cut_out
from se2net.image import Photo, fit
from se2net.image.photo import shrink
from se2net.result import Saliency
from se2net.server.choices import Choices
from se2net.server.markup import framed, note, source, surface, wipe
from se2net.server.state import PREVIEW_SIDE, AppState, remembered

HINTS = {
    "box": "Drag a box round the object that you want.",
    "keep": "Click each object to keep.",
    "drop": "Click each object to drop.",
    "paint": "Paint over what is missing. A rough stroke is enough.",
    "erase": "Paint over what should go. A rough stroke is enough.",
}


def coarse(state: AppState, choices: Choices) -> str:
    picture = _picture(state, choices, state.coarse_result(choices, choices.settings()))
    return picture + note("Coarse preview. Finding the detail…", busy=True)


def final(state: AppState, choices: Choices) -> str:
    result = state.result(choices)
    width, height = result.photo.size
    if choices.mask:
        lines = [f"{width}×{height} px, with your mask. The toggles and tools do not change it."]
    elif choices.tool in HINTS:
        lines = [HINTS[choices.tool]]
    else:
        lines = [f"{width}×{height} px. The network took {result.prediction.seconds * 1000:.0f} ms."]
    if choices.edge_guided and not result.settings.edge_guided:
        lines.append("With no edge branch, edge-guided refinement does nothing.")
    lines += [f"{text[0].upper()}{text[1:]}." for text in result.notes]
    return _picture(state, choices, result) + note(" ".join(lines))


def preview_cutout(state: AppState, choices: Choices, result: Saliency) -> Photo:
    """Compose what a download would hold, at the preview's size."""
    style = state.style(choices, preview=True)
    photo = result.photo.within(2 * PREVIEW_SIDE) if style.crop else state.photo(choices.photo).preview
    if style.size:
        style = replace(style, size=fit(style.size, PREVIEW_SIDE))
    return cut_out(photo, shrink(result.alpha, photo.size), style).within(PREVIEW_SIDE)


def _picture(state: AppState, choices: Choices, result: Saliency) -> str:
    photo = state.photo(choices.photo)
    original = remembered(photo.cache, "photo", lambda: source(photo.preview))
    if choices.tool in HINTS and not choices.mask:
        dimmed = source(_dimmed(photo.preview, shrink(result.alpha, photo.preview.size)))
        return surface(photo.full.size, dimmed, choices.tool, choices.brush / 200, choices.selection())
    cutout = preview_cutout(state, choices, result)
    if choices.crop:
        return framed(cutout.size, source(cutout), "Cut-out")
    return wipe(photo.full.size, ("Photo", original), ("Cut-out", source(cutout)))


def _dimmed(photo: Photo, alpha: np.ndarray) -> np.ndarray:
    """The photo with what is removed under a dark tint, so that a missed part can still be seen."""
    rgb, share = photo.to_srgb(), alpha / np.float32(255)
    return cv2.blendLinear(rgb, rgb // 3 + np.array([70, 10, 80], np.uint8), share, 1 - share)
