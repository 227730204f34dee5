"""Outline scores with each of the detail stage's rules left out in turn. The masks may be soft mattes."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import typer

import se2net
from se2net.cutout.detail import RULES, DetailStage
from se2net.evaluation.metrics import Scores
from se2net.evaluation.pairs import find_pairs
from se2net.evaluation.scoring import Truth
from se2net.pipeline import OpenPhoto


def variants(stage: object) -> dict[str, DetailStage]:
    assert isinstance(stage, DetailStage)
    return {"default": stage} | {f"no {rule}": replace(stage, rules=RULES - {rule}) for rule in sorted(RULES)}


def main(images: Path, masks: Path, model: str = "dinov2") -> None:
    predictor, scores = se2net.load(model), defaultdict[str, Scores](Scores)
    stages = variants(predictor.detail)
    for pair in find_pairs(images, masks):
        plain, truth = predictor.predict(pair.image, detail=False), Truth(pair.mask)
        for label, stage in stages.items():
            predictor.detail = stage
            scores[label].add(truth.measure(OpenPhoto(predictor, plain.photo, plain.prediction).result().alpha, False))
    for label, total in scores.items():
        print(
            "{}: band MAE {band_mae:.4f}, boundary F {boundary_f:.4f}, MAE {mae:.4f}".format(label, **total.summary())
        )


if __name__ == "__main__":
    typer.run(main)
