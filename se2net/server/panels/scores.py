"""The panels that judge a result: against a true mask, and against another model."""

from dataclasses import replace

import numpy as np

from se2net.errors import SE2NetError
from se2net.evaluation.metrics import measure
from se2net.evaluation.scoring import region_maps
from se2net.figures import maps as pictures
from se2net.figures.maps import GAINED, LOST
from se2net.image import fit, read_mask
from se2net.image.photo import shrink
from se2net.memory import remembered
from se2net.refine import CRF, EDGE_GUIDED
from se2net.refine.crf import CrfSettings
from se2net.refine.edge_guided import EdgeSettings
from se2net.result import OWN_MASK
from se2net.server.choices import Choices
from se2net.server.markup import compared, heading, legend, notice, row, score_table, source, tile
from se2net.server.panels.method import every_step
from se2net.server.panels.result import preview_cutout
from se2net.server.state import AppState

ABOUT_SCORES = (
    "Max F blends precision and recall at the best threshold, and 1 is perfect. "
    "MAE is the mean absolute error of the soft map, and 0 is perfect. Both are taken at the photo's own size."
)


def truth(state: AppState, choices: Choices) -> str:
    if not choices.truth:
        return notice("Add this photo's ground-truth mask to score every step.")
    with state.upload(choices.truth) as file:
        mask = read_mask(file)
    result, steps = state.result(choices), every_step(state, choices)
    if mask.shape != result.alpha.shape:
        sizes = f"{mask.shape[1]}×{mask.shape[0]}, but the photo is {result.photo.size[0]}×{result.photo.size[1]}"
        raise SE2NetError(f"{file.name} is {sizes}: a mask must have its photo's size")

    def score(levels: np.ndarray) -> tuple[float, float]:
        scores = measure(levels, mask, structural=False)
        return float(scores["f"].max()), float(scores["mae"])

    def score_steps() -> dict[str, tuple[float, float]]:
        finish = state.opened(choices).finish
        return {step: score(make()) for step, make in region_maps(finish(steps[0]), steps, finish).items()}

    scores = remembered(state.photo(choices.photo).cache, (choices.model, choices.truth, *steps), score_steps)
    on_screen = OWN_MASK if choices.mask else result.settings.step
    errors, extra, missed = pictures.difference(mask, result.alpha > 127)
    size = fit(result.photo.size, 640)
    changed = {CRF: choices.crf_settings != CrfSettings(), EDGE_GUIDED: choices.edge_settings != EdgeSettings()}

    def named(step: str) -> str:
        is_changed = any(differs and name.lower() in step.lower() for name, differs in changed.items())
        return f"{step} (your settings)" if is_changed else step

    rows = {named(step): values for step, values in (scores | {on_screen: score(result.alpha)}).items()}
    figures = row(
        score_table(rows, named(on_screen)),
        tile(source(shrink(mask.astype(np.uint8) * 255, size), True), "The truth, as it was read"),
        tile(source(shrink(errors, size), True), "Errors of the result"),
    )
    keys = {f"{extra:,} pixels wrongly kept": GAINED, f"{missed:,} pixels missed": LOST}
    return (
        heading("Scores.", ABOUT_SCORES + " Every map is cut to your box." * bool(choices.selection().box))
        + figures
        + legend(keys)
    )


def compare(state: AppState, choices: Choices) -> str:
    if choices.other_model == choices.model:
        return notice(f"{choices.model} is the model in use: choose another to compare it with.")
    sides = [replace(choices, model=model, mask=None) for model in (choices.model, choices.other_model)]
    results = [state.result(side) for side in sides]
    cutouts = (
        tile(source(preview_cutout(state, side, result)), f"{side.model}: {result.prediction.seconds * 1000:.0f} ms")
        for side, result in zip(sides, results, strict=True)
    )
    picture, gained, lost = pictures.difference(results[0].alpha > 127, results[1].alpha > 127)
    where = tile(source(shrink(picture, fit(results[0].photo.size, 640)), True), "Where they differ")
    keys = {f"{lost:,} pixels only in {choices.model}": LOST, f"{gained:,} only in {choices.other_model}": GAINED}
    return compared(choices.other_model, row(*cutouts, where) + legend(keys))
