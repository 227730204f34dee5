"""How often the detail stage bites into an object that the main network had right, or pads it with background."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import typer

import se2net
from benchmarks.rules import variants
from se2net.cutout.objects import bounds
from se2net.evaluation.outline import Outline
from se2net.evaluation.pairs import find_pairs
from se2net.image import Photo, read_mask, read_photo, resample
from se2net.pipeline import OpenPhoto

MARGIN, LONGEST = 0.2, 1600  # of the crop round the object
RIGHT = 0.9  # the IoU at which the network alone has the object right
DEPTH = 0.003  # a pixel counts if it lies this far from the true outline, as a share of the crop's diagonal
AREA = 0.001  # so many of them, as a share of the object, make a bite


def crops(images: Path, masks: Path) -> Iterator[tuple[str, Photo, np.ndarray]]:
    for pair in find_pairs(images, masks):
        truth = read_mask(pair.mask)
        if box := bounds(truth):
            window = box.grown(MARGIN)
            photo = read_photo(pair.image).cropped(window).within(LONGEST)
            part = truth[window.slices(truth.shape[::-1])]
            yield pair.image.stem, photo, resample(part.astype(np.uint8) * 255, photo.size) > 127


def spoilt(truth: np.ndarray, before: np.ndarray, after: np.ndarray) -> tuple[bool, ...]:
    """Whether the object is bitten, and whether it is padded. All three masks are bool."""

    def lost(side: np.ndarray) -> int:
        deep = cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 5) > DEPTH * np.hypot(*truth.shape)
        return int(np.count_nonzero(deep & (before == truth) & (after != truth)))

    return tuple(bool(lost(side) > AREA * truth.sum()) for side in (truth, ~truth))


def main(
    images: Path, masks: Path, model: str = "dinov2", detail_model: str | None = None, ablate: bool = False
) -> None:
    """With --ablate, each of the detail stage's rules is also left out in turn."""
    predictor = se2net.load(model, detail_model=detail_model)
    stages = variants(predictor.detail) if ablate else {"default": predictor.detail}
    rows: dict[str, dict[str, tuple[float, ...]]] = {label: {} for label in stages}
    for name, photo, truth in crops(images, masks):
        plain = predictor.predict(photo, detail=False)
        before, outline = plain.alpha > 127, Outline(truth.astype(np.uint8) * 255)
        if (before & truth).sum() > RIGHT * (before | truth).sum():
            for label in stages:
                predictor.detail = stages[label]
                alpha = OpenPhoto(predictor, photo, plain.prediction).result().alpha
                rows[label][name] = *spoilt(truth, before, alpha > 127), float(outline.measure(alpha)["boundary_f"])
    for label, found in rows.items():
        (bitten, padded, boundary), count = np.sum(list(found.values()), 0), len(found)
        print(f"{label}: of {count}, {bitten:.0f} bitten and {padded:.0f} padded; boundary F {boundary / count:.3f}")
    print("bitten:", *(name for name, row in rows["default"].items() if row[0]))


if __name__ == "__main__":
    typer.run(main)
