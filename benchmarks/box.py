"""What a box round the wanted object gains: mean IoU without one, and with the true mask's own."""

from pathlib import Path

import cv2
import numpy as np
import typer

import se2net
from se2net.evaluation.pairs import find_pairs
from se2net.image import read_mask


def main(images: Path, masks: Path, model: str = "dinov2") -> None:
    predictor, ious = se2net.load(model), []
    for pair in find_pairs(images, masks):
        truth = read_mask(pair.mask)
        x, y, width, height = cv2.boundingRect(truth.astype(np.uint8))
        found = (predictor.predict(pair.image, box=box).mask > 0.5 for box in (None, (x, y, x + width, y + height)))
        ious.append([(mask & truth).sum() / (mask | truth).sum() for mask in found])
    print("mean IoU without a box {:.3f}, with one {:.3f}".format(*np.mean(ious, 0)))


if __name__ == "__main__":
    typer.run(main)
