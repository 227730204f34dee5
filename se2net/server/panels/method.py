"""The panels that show the paper's method: the stages, what each step changed, and the two refinements."""

from dataclasses import replace

import cv2
import numpy as np

from se2net.cutout.selection import Selection
from se2net.errors import SE2NetError
from se2net.evaluation.scoring import standard_steps
from se2net.figures import maps as pictures
from se2net.figures.maps import BOX, GAINED, LINE, LOST
from se2net.image.photo import shrink
from se2net.memory import remembered
from se2net.refine import CRF, FUSION, Refinement, working_size
from se2net.refine.crf import HOW_TO_INSTALL, is_installed
from se2net.server.choices import Choices
from se2net.server.diagram import flow
from se2net.server.markup import colour_key, heading, legend, loupe, note, notice, row, source, tile, wipe
from se2net.server.state import AppState
from se2net.settings import Settings

RESULT = "Result"  # the step that is on screen, with any edits
BACKBONE = (
    "The backbone, {}, is a network that was first trained on other pictures. It turns the photo into features: "
    "L from its early layers, which keep fine detail, and H from its late ones, which know what things are."
)
NO_EDGES = "This model has no edge branch."
ROWS = {
    "edge": "Where the object's outline is. Stage 1 sees only fine detail (L); later stages also see the last region "
    "map, and drop the edges that are not the object's.",
    "region": "Which pixels are the object. Stage 1 sees only coarse meaning (H); later stages also see the last edge "
    "map, and sharpen along it. The fusion blends all stages.",
}


def diagram(state: AppState, choices: Choices) -> str:
    config = state.predictor(choices.model).config
    return flow(config, choices.settings()) + note(BACKBONE.format(config.backbone))


def stages(state: AppState, choices: Choices) -> str:
    cached, prediction = state.photo(choices.photo), state.prediction(choices)

    def grid() -> str:
        photo, html = cached.preview.cropped(prediction.window).within(512), ""
        rgb, both = photo.to_srgb(), "edge" in prediction.logits
        for branch in prediction.logits:
            tiles = [
                tile(source(pictures.shade(values, rgb, choices.shading)), step, f"{branch.capitalize()}: {step}")
                for step, values in prediction.maps(branch, photo.size).items()
            ]
            words = ROWS[branch] if both else f"Which pixels are the object. {NO_EDGES}"
            html += heading(f"{branch.capitalize()}.", words) + row(*tiles, columns=max(len(tiles), 3))
        ramp = np.linspace(0, 1, 256, dtype=np.float32)[None]
        return (
            colour_key(source(pictures.shade(ramp, np.full((1, 256, 3), 128, np.uint8), choices.shading), True)) + html
        )

    return remembered(cached.cache, (choices.model, prediction.window, choices.shading), grid)


def changes(state: AppState, choices: Choices) -> str:
    before, after = (_region(state, choices, step) for step in (choices.before, choices.after))
    picture, gained, lost = pictures.difference(before, after)
    size = before.shape[1], before.shape[0]
    sides = wipe(size, (choices.before, source(before, True)), (choices.after, source(after, True)))
    figures = row(
        f"<figure>{sides}<figcaption>Drag to wipe between the two region maps</figcaption></figure>",
        tile(source(picture, True), f"From {choices.before} to {choices.after}"),
    )
    return figures + legend({f"{gained:,} pixels gained": GAINED, f"{lost:,} pixels lost": LOST}) + _counted_at(before)


def crf(state: AppState, choices: Choices) -> str:
    if not is_installed():
        return heading("1. CRF.", HOW_TO_INSTALL)
    refined = _refined(state, choices, crf=True)
    maps = [
        tile(source(steps[step], True), f"{branch} {when} CRF")
        for branch, steps in (("Region", refined.regions), ("Edge", refined.edges))
        for step, when in ((FUSION, "before"), (CRF, "after"))
        if step in steps
    ]
    words = (
        "A conditional random field draws pixels that are near each other and alike in colour to agree. "
        "A weight says how strongly, and a distance how many pixels away they still count. "
        "The settings on this tab also apply to the result, where their toggle is on."
    )
    return heading("1. CRF.", words) + row(*maps, columns=4)


def voting(state: AppState, choices: Choices) -> str:
    refined = _refined(state, choices, choices.crf)
    if not (vote := refined.vote):
        return notice(NO_EDGES)
    before = refined.regions.get(CRF, refined.regions[FUSION])
    height, width = before.shape
    photo = state.photo(choices.photo).preview.cropped(state.prediction(choices).window).resized((width, height))
    _, gained, lost = pictures.difference(before, vote.region)
    x, y = pictures.busiest(before, vote)
    start = "CRF's maps, since the CRF is on" if choices.crf else "fused maps, since the CRF is off"
    words = (
        f"It starts from the {start}. "
        f"The edge is thinned to a line, {choices.box}×{choices.box} boxes are laid along it, and in each box "
        "each side of the line takes its majority. Click a map, or use the arrow keys on it, to magnify a place."
    )
    boxes = source(pictures.boxes(before, vote), True)
    figures = row(
        tile(source(pictures.line_on_photo(vote.line, photo.to_srgb()), True), "Thinned edge", action="aim"),
        tile(boxes, "Boxes and flips", action="aim"),
        loupe(source(before, True), "Region, magnified"),
        loupe(boxes, "Boxes, magnified"),
    )
    keys = {"edge": LINE, f"{len(vote.boxes):,} boxes": BOX, f"{gained:,} gained": GAINED, f"{lost:,} lost": LOST}
    html = heading(f"2. {refined.step}.", words) + figures + legend(keys) + _counted_at(before)
    return f'<div class="se-lens" data-x="{x}" data-y="{y}" style="--w:{width};--h:{height}">{html}</div>'


def every_step(state: AppState, choices: Choices) -> list[Settings]:
    """The steps that `se2net evaluate` scores, with the visitor's values and box."""
    has_edges = state.predictor(choices.model).config.edge_branch
    return standard_steps(has_edges, choices.crf_settings, choices.edge_settings, choices.selection().box)


def _refined(state: AppState, choices: Choices, crf: bool) -> Refinement:
    box = Selection(choices.selection().box)
    settings = Settings(choices.crf_settings if crf else None, choices.edge_settings, selection=box)
    return state.coarse_result(choices, settings).refinement


def _region(state: AppState, choices: Choices, step: str) -> np.ndarray:
    """One step's region map at the working size, whatever the toggles say. Only "Result" follows them."""
    photo = state.photo(choices.photo)
    size = working_size(photo.full.size)
    if step == RESULT:
        return shrink(state.result(choices).alpha, size) / np.float32(255)
    paper = [settings for settings in every_step(state, choices) if not settings.detail]
    by_name = {settings.step: settings for settings in (*paper, *(replace(one, detail=True) for one in paper))}
    chosen = by_name.get(step, by_name[FUSION])
    if chosen.detail:
        key = choices.model, chosen, "maps"
        maps = remembered(photo.cache, key, lambda: state.opened(choices).finish(chosen).working_maps())
    else:
        maps = state.coarse_result(choices, chosen).working_maps()
    if step not in maps["region"]:
        lacks_crf = step.startswith(CRF) and not is_installed()
        raise SE2NetError(HOW_TO_INSTALL if lacks_crf else f"This model has no {step} step.")
    return cv2.resize(maps["region"][step], size)


def _counted_at(values: np.ndarray) -> str:
    return note(f"Counted at {values.shape[1]}×{values.shape[0]}, the size at which refinement runs.")
