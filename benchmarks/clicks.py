"""How many clicks an object needs, when each is at the middle of the largest error."""

import time
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import typer

import se2net
from se2net.evaluation.pairs import find_pairs
from se2net.image import read_mask

RIGHT = 0.9  # IoU


def deepest(area: np.ndarray) -> tuple[float, tuple[int, int]]:
    """How far inside a bool area its middle lies, and that pixel."""
    _, depth, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(np.pad(area, 1).view(np.uint8), cv2.DIST_L2, 5))
    return depth, (x - 1, y - 1)


def main(images: Path, masks: Path, model: str = "dinov2", clicks: int = 3) -> None:
    predictor, ious, seconds = se2net.load(model), [], []
    for pair in find_pairs(images, masks):
        photo, truth, row = predictor.open(pair.image), read_mask(pair.mask), []
        include: list[tuple[int, int]] = []
        exclude: list[tuple[int, int]] = []
        found = photo.result().alpha > 127
        while True:
            row.append((found & truth).sum() / (found | truth).sum())
            if row[-1] >= RIGHT or len(row) > clicks:
                break
            missed, extra = deepest(truth & ~found), deepest(found & ~truth)
            (include if missed > extra else exclude).append(max(missed, extra)[1])
            start = time.perf_counter()
            found = photo.result(include=include, exclude=exclude).alpha > 127
            seconds.append((len(row) == 1, time.perf_counter() - start))
        ious.append(row + row[-1:] * (clicks + 1 - len(row)))
    for count, column in enumerate(np.transpose(ious)):
        print(f"{count} clicks: {(column >= RIGHT).sum()} of {len(column)} reach IoU {RIGHT}; mean {column.mean():.3f}")
    for name, wanted in (("a photo's first click", True), ("a later click", False)):
        print(f"{name}: median {median(took for is_first, took in seconds if is_first == wanted):.2f} s")


if __name__ == "__main__":
    typer.run(main)
