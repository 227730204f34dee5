"""The result beside the photo: a wipe, a framed cut-out, or the editor's pictures."""

from se2net.cutout.compose import cut_out
from se2net.image import Photo
from se2net.image.photo import shrink
from se2net.memory import remembered
from se2net.result import Saliency
from se2net.server.choices import Choices
from se2net.server.markup import framed, note, source, wipe
from se2net.server.panels import editor
from se2net.server.state import PREVIEW_SIDE, AppState


def coarse(state: AppState, choices: Choices) -> str:
    picture = _picture(state, choices, state.coarse_result(choices, choices.settings()))
    return picture + note("Coarse preview. Finding the detail…", busy=True)


def final(state: AppState, choices: Choices) -> str:
    result = state.result(choices)
    width, height = result.photo.size
    if choices.mask:
        lines = [f"{width}×{height} px, with your mask. The toggles and tools do not change it."]
    elif choices.tool in editor.HINTS:
        lines = [editor.hint(choices, result)]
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
    style = style.reduced(photo.size[0] / state.photo(choices.photo).full.size[0], PREVIEW_SIDE)
    return cut_out(photo, shrink(result.alpha, photo.size), style).within(PREVIEW_SIDE)


def _picture(state: AppState, choices: Choices, result: Saliency) -> str:
    photo = state.photo(choices.photo)
    if choices.tool in editor.HINTS and not choices.mask:
        return editor.pictures(state, choices, result)
    original = remembered(photo.cache, "photo", lambda: source(photo.preview))
    cutout = preview_cutout(state, choices, result)
    if choices.crop:
        return framed(cutout.size, source(cutout), "Cut-out")
    return wipe(photo.full.size, ("Photo", original), ("Cut-out", source(cutout)))
