"""How many of the bad results are among the most doubtful fifth."""

from pathlib import Path

import numpy as np
import typer

import se2net
from se2net.evaluation.pairs import find_pairs
from se2net.image import read_mask

BAD = 0.8  # IoU


def main(images: Path, masks: Path, model: str = "dinov2") -> None:
    pairs, rows = find_pairs(images, masks), []
    for pair, result in zip(pairs, se2net.load(model).predict_many(pair.image for pair in pairs), strict=True):
        if isinstance(result, se2net.SE2NetError):
            raise result
        found, truth = result.alpha > 127, read_mask(pair.mask)
        rows.append((result.doubt, (found & truth).sum() < BAD * (found | truth).sum()))
    doubts, is_bad = np.array(sorted(rows, reverse=True)).T
    fifth = len(rows) // 5
    print(f"{is_bad[:fifth].sum():.0f} of the {is_bad.sum():.0f} under IoU {BAD} are in the most doubtful fifth")
    print(f"That is {fifth} photos, with a doubt of {doubts[fifth - 1]:.2f} or more")


if __name__ == "__main__":
    typer.run(main)
