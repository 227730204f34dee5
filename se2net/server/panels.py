"""Each panel of the page, as HTML, from a visitor's choices."""

from collections.abc import Callable

import numpy as np

from se2net.cutout.compose import cut_out
from se2net.errors import SE2NetError
from se2net.evaluation.metrics import measure
from se2net.figures import maps as pictures
from se2net.figures.maps import BOX, GAINED, LINE, LOST
from se2net.image import read_mask, resample, to_uint8
from se2net.prediction import FUSION
from se2net.refine import CRF
from se2net.refine.crf import HOW_TO_INSTALL
from se2net.result import NOTHING_SALIENT
from se2net.server.choices import Choices
from se2net.server.markup import chart, heading, legend, note, notice, panel, row, source, tile, wipe
from se2net.server.state import AppState, CachedPrediction

Draw = Callable[[AppState, Choices, CachedPrediction], str]
NO_PHOTO = "Add a photo, or click an example."
NO_EDGES = "This model has no edge branch."
ROWS = {
    "edge": "Where the object's outline is. Stage 1 sees only fine detail; later stages also see the last region "
    "map, and drop the edges that are not the object's.",
    "region": "Which pixels are the object. Stage 1 sees only coarse meaning; later stages also see the last edge "
    "map, and sharpen along it. The fusion blends all stages.",
}


def render(draw: Draw, state: AppState, choices: Choices) -> str:
    """A panel for the chosen photo, or the reason that there is none."""
    if not choices.photo:
        return panel(None, notice(NO_PHOTO))
    try:
        body = draw(state, choices, state.look(choices.photo, choices.model))
    except SE2NetError as error:
        body = notice(str(error), error=True)
    return panel(choices.photo, body)


def result(state: AppState, choices: Choices, look: CachedPrediction) -> str:
    photo = look.made.get("photo", lambda: source(look.preview))
    summary = f"{look.size[0]}×{look.size[1]} px. The network took {look.seconds * 1000:.0f} ms."
    if look.result(choices.settings()).is_empty:
        summary = NOTHING_SALIENT.capitalize() + "."
    elif choices.edge_guided and "edge" not in look.prediction.logits:
        summary += " With no edge branch, edge-guided refinement does nothing."
    return wipe(look.size, ("Photo", photo), ("Cut-out", _cutout(state, choices, look))) + note(summary)


def stages(state: AppState, choices: Choices, look: CachedPrediction) -> str:
    def grid() -> str:
        photo, html = look.preview.within(512), ""
        seen, both = photo.to_srgb(), "edge" in look.prediction.logits
        for branch in look.prediction.logits:
            tiles = [
                tile(source(pictures.shade(values, seen, choices.shading)), step, f"{branch.capitalize()}: {step}")
                for step, values in look.prediction.maps(branch, photo.size).items()
            ]
            words = ROWS[branch] if both else f"Which pixels are the object. {NO_EDGES}"
            html += heading(f"{branch.capitalize()}.", words) + row(*tiles, columns=max(len(tiles), 3))
        return html

    return look.made.get(choices.shading, grid)


def changes(state: AppState, choices: Choices, look: CachedPrediction) -> str:
    steps = every_step(choices, look)["region"]
    for step in (choices.before, choices.after):
        if step not in steps:
            return notice(HOW_TO_INSTALL if step == CRF else f"This model has no {step} step.")
    before, after = steps[choices.before], steps[choices.after]
    picture, gained, lost = pictures.difference(before, after)
    sides = wipe(look.size, (choices.before, source(before, True)), (choices.after, source(after, True)))
    return row(
        f"<figure>{sides}<figcaption>Drag to wipe between the two region maps</figcaption></figure>",
        tile(source(picture, True), f"From {choices.before} to {choices.after}"),
    ) + (legend({f"{gained:,} pixels gained": GAINED, f"{lost:,} pixels lost": LOST}) + _working_size(look))


def refinement(state: AppState, choices: Choices, look: CachedPrediction) -> str:
    refined = look.refined(choices.settings(every_step=True))
    maps = [
        tile(source(steps[step], True), f"{branch} {when} CRF", action="aim" if refined.vote else "open")
        for branch, steps in (("Region", refined.regions), ("Edge", refined.edges))
        for step, when in ((FUSION, "before"), (CRF, "after"))
        if step in steps
    ]
    words = "Pixels that are near each other and alike in colour are drawn to agree."
    html = heading("1. CRF.", words if CRF in refined.regions else HOW_TO_INSTALL) + row(*maps, columns=4)
    if not (vote := refined.vote):
        return html + note(NO_EDGES)
    before = [*refined.regions.values()][-2]
    _, gained, lost = pictures.difference(before, vote.region)
    x, y = pictures.busiest(before, vote)
    words = (
        f"The edge is thinned to a line, {choices.box}×{choices.box} boxes are laid along it, and in each box "
        "each side of the line takes its majority. Click any map, or use the arrow keys on it, to magnify a place."
    )
    loupes = (
        f'<figure><div class="se-loupe" data-of="{name}"><img alt="{caption}"></div>'
        f"<figcaption>{caption}</figcaption></figure>"
        for name, caption in (
            (f"Region {'after' if CRF in refined.regions else 'before'} CRF", "Region, magnified"),
            ("Boxes and flips", "Boxes, magnified"),
        )
    )
    line = tile(source(pictures.line_on_photo(vote.line, look.small.to_srgb()), True), "Thinned edge", action="aim")
    boxes = tile(source(pictures.boxes(before, vote), True), "Boxes and flips", action="aim")
    keys = {"edge": LINE, f"{len(vote.boxes):,} boxes": BOX, f"{gained:,} gained": GAINED, f"{lost:,} lost": LOST}
    html += heading("2. Edge-guided.", words) + row(line, boxes, *loupes) + legend(keys) + _working_size(look)
    width, height = look.small.size
    return f'<div class="se-lens" data-x="{x}" data-y="{y}" style="--w:{width};--h:{height}">{html}</div>'


def truth(state: AppState, choices: Choices, look: CachedPrediction) -> str:
    if not choices.truth:
        return notice("Add this photo's ground-truth mask to score every step.")
    with state.upload(choices.truth) as file:
        mask = read_mask(file)
    if mask.shape[::-1] != look.size:
        sizes = f"{mask.shape[1]}×{mask.shape[0]}, but the photo is {look.size[0]}×{look.size[1]}"
        raise SE2NetError(f"{file.name} is {sizes}: a mask must have its photo's size")
    mask = resample(mask.astype(np.uint8) * 255, look.small.size) > 127
    steps = every_step(choices, look)["region"]
    scores = {step: measure(to_uint8(values), mask, structural=False) for step, values in steps.items()}
    picture, extra, missed = pictures.difference(mask, look.refined(choices.settings()).region)
    return row(
        chart("max F (higher is better)", {step: score["f"].max() for step, score in scores.items()}),
        chart("MAE (lower is better)", {step: float(score["mae"]) for step, score in scores.items()}),
        tile(source(picture, True), "Errors of the result"),
    ) + (legend({f"{extra:,} pixels wrongly kept": GAINED, f"{missed:,} pixels missed": LOST}) + _working_size(look))


def compare(state: AppState, choices: Choices, look: CachedPrediction) -> str:
    assert choices.photo
    looks = [(choices.model, look), (choices.other_model, state.look(choices.photo, choices.other_model))]
    cutouts = (tile(_cutout(state, choices, own), f"{name}: {own.seconds * 1000:.0f} ms") for name, own in looks)
    picture, gained, lost = pictures.difference(*(own.refined(choices.settings()).region for _, own in looks))
    keys = {f"{lost:,} pixels only in {choices.model}": LOST, f"{gained:,} only in {choices.other_model}": GAINED}
    return row(*cutouts, tile(source(picture, True), "Where they differ")) + legend(keys) + _working_size(look)


def every_step(choices: Choices, look: CachedPrediction) -> dict[str, dict[str, np.ndarray]]:
    """By branch and step, all maps at the working size. Both refinements run, whatever the toggles say."""
    refined = look.refined(choices.settings(every_step=True))
    later = {"edge": refined.edges, "region": refined.regions}
    return {branch: look.prediction.maps(branch, look.small.size) | later[branch] for branch in look.prediction.logits}


def _cutout(state: AppState, choices: Choices, look: CachedPrediction) -> str:
    return source(cut_out(look.preview, look.result(choices.settings()).mask, state.style(choices, preview=True)))


def _working_size(look: CachedPrediction) -> str:
    return note(f"Counted at {look.small.size[0]}×{look.small.size[1]}, the size at which refinement runs.")


TABS: dict[str, Draw] = {
    "stages": stages,
    "changes": changes,
    "refinement": refinement,
    "truth": truth,
    "compare": compare,
}
