"""Scores of a model, or of a folder of predictions, against ground-truth masks."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from se2net.errors import SE2NetError
from se2net.evaluation.metrics import Scores, measure
from se2net.evaluation.pairs import Pair, edge_label
from se2net.files import atomic_write
from se2net.image import read_map, read_mask, to_uint8
from se2net.prediction import FUSION
from se2net.predictor import Predictor
from se2net.refine import CRF, EDGE_GUIDED, Refinement, Settings, refine
from se2net.refine.crf import is_installed
from se2net.result import Saliency
from se2net.stream import Detected, detect_files, in_threads

Row = tuple[str, str]  # a branch and a step
Measured = Mapping[Row, Mapping[str, np.ndarray]]  # one image's scores


def measure_model(predictor: Predictor, pairs: Sequence[Pair], brief: bool = False) -> Iterator[Measured]:
    """Every stage, the edges and each refinement setting; or if `brief`, the unrefined mask alone."""

    def one(item: tuple[Pair, Detected]) -> Measured:
        pair, detected = item
        if isinstance(detected, SE2NetError):
            raise detected
        photo, prediction = detected

        def mask(refinement: Refinement) -> np.ndarray:
            return Saliency(photo, prediction, refinement).mask

        regions = {} if brief else prediction.maps("region", photo.size)
        edges = {} if brief else prediction.maps("edge", photo.size)
        regions[FUSION] = mask(refine(photo, prediction, Settings()))
        if edges:
            regions[EDGE_GUIDED] = mask(refine(photo, prediction, Settings(edge_guided=True)))
        if is_installed() and not brief:
            both = refine(photo, prediction, Settings.from_options(crf=True, edge_guided=True))
            regions[CRF] = mask(Refinement({CRF: both.regions[CRF]}, {}, None))
            if edges:
                regions["CRF + edge-guided"] = mask(both)
        truth = read_mask(pair.mask)
        outline = edge_label(truth)
        rows = {("region", step): measure(to_uint8(m), truth) for step, m in regions.items()}
        return rows | {("edge", step): measure(to_uint8(m), outline, structural=False) for step, m in edges.items()}

    return in_threads(one, zip(pairs, detect_files(predictor, (pair.image for pair in pairs)), strict=True))


def measure_predictions(files: Mapping[str, Path], pairs: Sequence[Pair]) -> Iterator[Measured]:
    """Grey maps, or cut-outs by their alpha, keyed by stem. One of another size is resized to its mask's."""

    def one(pair: Pair) -> Measured:
        truth = read_mask(pair.mask)
        levels = read_map(files[pair.mask.stem], (truth.shape[1], truth.shape[0]))
        return {("region", "Predictions"): measure(levels, truth)}

    return in_threads(one, pairs)


def total(measured: Iterable[Measured]) -> dict[Row, Scores]:
    totals: dict[Row, Scores] = defaultdict(Scores)
    for rows in measured:
        for row, scores in rows.items():
            totals[row].add(scores)
    return dict(totals)


def plot_curves(totals: Mapping[Row, Scores], path: Path) -> None:
    """Precision against recall, for each region map."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.5, 4.5), dpi=160, layout="constrained")
    axes = figure.subplots()
    for (branch, step), scores in totals.items():
        if branch == "region":
            axes.plot(scores.mean("recall"), scores.mean("precision"), label=step, linewidth=1.2)
    axes.set(xlabel="Recall", ylabel="Precision")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(file := io.BytesIO(), format=path.suffix[1:])
    atomic_write(path, file.getvalue())
