"""Scores of a model's steps, or of a folder of predictions, against ground-truth masks."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from se2net.cutout.objects import wanted_area
from se2net.cutout.selection import Selection
from se2net.errors import SE2NetError
from se2net.evaluation.metrics import Scores, measure
from se2net.evaluation.outline import Outline
from se2net.evaluation.pairs import Pair, edge_label
from se2net.image import WHOLE, Source, Window, read_map, read_mask, to_uint8
from se2net.pipeline import OpenPhoto
from se2net.predictor import Predictor
from se2net.refine.crf import CrfSettings, is_installed
from se2net.refine.edge_guided import EdgeSettings
from se2net.result import Saliency
from se2net.settings import Request, Settings
from se2net.threads import in_threads

Row = tuple[str, str]  # a branch and a step
Measured = Mapping[Row, Mapping[str, np.ndarray]]  # one image's scores
UNREFINED = Settings(detail=False)


class Truth:
    """A ground-truth mask, ready to score maps of its size."""

    def __init__(self, source: Source) -> None:
        self.mask = read_mask(source)
        soft = read_map(source)
        self.outline = Outline(soft if soft.max() > 250 else self.mask.astype(np.uint8) * 255)

    def measure(self, levels: np.ndarray, structural: bool = True) -> dict[str, np.ndarray]:
        return measure(levels, self.mask, structural) | self.outline.measure(levels)


def standard_steps(
    has_edges: bool, crf: CrfSettings | None = None, guide: EdgeSettings | None = None, box: Window | None = None
) -> list[Settings]:
    """The fusion, each of the paper's refinements that can run, and the detail stage."""
    crfs = [None, crf or CrfSettings()] if is_installed() else [None]
    guides = [None, guide or EdgeSettings()] if has_edges else [None]
    paper = [Settings(crf, guide, False, Selection(box)) for guide in guides for crf in crfs]
    return [*paper, Settings(selection=Selection(box))]


def region_maps(
    any_result: Saliency, steps: Iterable[Settings], finish: Callable[[Settings], Saliency]
) -> dict[str, Callable[[], np.ndarray]]:
    """By name, a function that makes each stage's and each step's full-size uint8 map. A box clips them all alike."""
    box = Selection(any_result.settings.selection.box)

    def stage(step: str) -> Callable[[], np.ndarray]:
        def make() -> np.ndarray:
            region = any_result.stage_map("region", step)
            return to_uint8(region * wanted_area(region, WHOLE, box, any_result.photo.size))

        return make

    def result(settings: Settings) -> Callable[[], np.ndarray]:
        return lambda: finish(settings).alpha

    return {step: stage(step) for step in any_result.prediction.steps} | {s.step: result(s) for s in steps}


def measure_model(predictor: Predictor, pairs: Sequence[Pair], only: Collection[str] = ()) -> Iterator[Measured]:
    """Score every region and edge step, or `only` the region steps of these names."""
    steps = standard_steps(predictor.config.edge_branch)

    def one(item: tuple[Pair, Saliency | SE2NetError]) -> Measured:
        pair, result = item
        if isinstance(result, SE2NetError):
            raise result
        prediction, truth = result.prediction, Truth(pair.mask)
        maps = region_maps(result, steps, OpenPhoto(predictor, result.photo, prediction).finish)
        if unknown := set(only) - maps.keys():
            raise SE2NetError(f"no step {unknown.pop()!r}: the steps are {', '.join(maps)}")
        rows = {("region", step): truth.measure(make()) for step, make in maps.items() if not only or step in only}
        if not only and predictor.config.edge_branch:
            line = edge_label(truth.mask)
            for step in prediction.steps:
                rows["edge", step] = measure(to_uint8(result.stage_map("edge", step)), line, structural=False)
        return rows

    results = predictor.run_many((pair.image for pair in pairs), Request(UNREFINED))
    return in_threads(one, zip(pairs, results, strict=True))


def measure_predictions(files: Mapping[str, Path], pairs: Sequence[Pair]) -> Iterator[Measured]:
    """Score maps, masks or cut-outs, keyed by their image's stem. One of another size is resized to its mask's."""

    def one(pair: Pair) -> Measured:
        truth = Truth(pair.mask)
        return {("region", "Predictions"): truth.measure(read_map(files[pair.image.stem], truth.mask.shape[::-1]))}

    return in_threads(one, pairs)


def total(measured: Iterable[Measured]) -> dict[Row, Scores]:
    totals: dict[Row, Scores] = defaultdict(Scores)
    for rows in measured:
        for row, scores in rows.items():
            totals[row].add(scores)
    return dict(totals)
