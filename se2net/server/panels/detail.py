"""The panel that shows the detail stage: where it ran, and before and after at the photo's own resolution."""

from dataclasses import replace

import cv2
import numpy as np

from se2net.cutout.compose import cut_out
from se2net.cutout.style import Style
from se2net.cutout.tiles import Pass
from se2net.figures import maps as pictures
from se2net.image import WHOLE, Photo, Window
from se2net.image.photo import shrink
from se2net.result import NOTHING_SALIENT, Saliency
from se2net.server.choices import Choices
from se2net.server.markup import aimed, heading, legend, note, notice, row, source, tile
from se2net.server.state import AppState

MAGNIFIED = 300  # pixels of the photo, a side, where the screen has room


def detail(state: AppState, choices: Choices) -> str:
    before, after = (state.result(replace(choices, detail=on, mask=None)) for on in (False, True))
    if after.is_empty:
        return notice(NOTHING_SALIENT.capitalize() + ".")
    preview = state.photo(choices.photo).preview.within(640)
    spot = choices.magnified() or _most_changed(before, after, preview.size)
    window = _window_at(spot, after.photo.size, _side(choices.loupe))
    words = (
        "This step is ours, and not the paper's. The network sees a small copy of the photo, so a second, small "
        "network looks again at tiles along the outline, coarse to fine. "
        "Click the photo, or use the arrow keys on it, to magnify a place."
    )
    tiles = pictures.tiles_on_photo(preview.to_srgb(), after.window, after.passes)
    figures = row(
        aimed(source(tiles), "Tiles that ran", preview.size, window),
        tile(source(after.photo.cropped(window), True), "Photo at 100%", action="actual"),
        tile(_cutout(before, window), "Before at 100%", action="actual"),
        tile(_cutout(after, window), "After at 100%", action="actual"),
    )
    keys = {
        f"Pass {number}: {_describe(step)}": colour
        for number, (step, colour) in enumerate(zip(after.passes, pictures.PASSES, strict=False), 1)
    }
    closer = after.window != WHOLE and not choices.selection().box
    remark = note("The object is small, so the network took a second, closer look at it first.") * closer
    return heading("Detail stage.", words) + figures + legend(keys) + remark + _kinds(after, before, preview)


def _kinds(after: Saliency, before: Saliency, preview: Photo) -> str:
    if after.kinds is None:
        return ""
    if after.prediction.kinds is None:
        return note("This model has no kind map, so the detail stage treats every place alike.")
    words = (
        "Also ours: the main network says what each part of the object is. The detail stage keeps a solid part whole, "
        "looks for strands round hair, and clears the gaps in a see-through part, such as a wheel."
    )
    shown = shrink(np.maximum(before.alpha, after.alpha), preview.size)
    picture = pictures.kinds_on_photo(preview.to_srgb(), after.window, after.kinds, shown)
    return heading("Kind map.", words) + row(tile(source(picture), "Kind map"), columns=4) + legend(pictures.KINDS)


def _describe(step: Pass) -> str:
    tiles = "one tile" if len(step.corners) == 1 else f"{len(step.corners)} tiles"
    return f"{tiles} at {step.size[0]}×{step.size[1]} px"


def _cutout(result: Saliency, window: Window) -> str:
    alpha = np.ascontiguousarray(result.alpha[window.slices(result.photo.size)])
    return source(cut_out(result.photo.cropped(window), alpha, Style()), True)


def _most_changed(before: Saliency, after: Saliency, size: tuple[int, int]) -> tuple[float, float]:
    change = cv2.absdiff(shrink(before.alpha, size), shrink(after.alpha, size)).astype(np.float32)
    _, _, _, (x, y) = cv2.minMaxLoc(cv2.GaussianBlur(change, (0, 0), 12))
    return x / size[0], y / size[1]


def _side(room: str) -> int:
    text = str(room)[:4]
    return min(max(int(text), 40), MAGNIFIED) if text.isdecimal() else MAGNIFIED


def _window_at(spot: tuple[float, float], size: tuple[int, int], side: int) -> Window:
    extent = np.minimum(side / np.array(size), 1)
    corner = (((np.array(spot) - extent / 2) * size).round() / size).clip(0, 1 - extent)  # on a whole pixel
    return Window(*corner.tolist(), *(corner + extent).tolist())
