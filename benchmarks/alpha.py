"""How much closer to a reference matte the full-size mask comes than a bilinear enlargement does."""

from pathlib import Path

import cv2
import numpy as np
import typer

import se2net
from se2net.evaluation.pairs import is_image
from se2net.image import read_photo


def main(images: Path, mattes: Path, model: str = "dinov2") -> None:
    """MATTES holds a grey STEM.png for each photo. Photos must be larger than 400 px for the two to differ."""
    predictor, errors = se2net.load(model), []
    for path in sorted(filter(is_image, images.iterdir())):
        result = predictor.predict(path)
        matte = read_photo(mattes / f"{path.stem}.png").resized(result.photo.size).rgb[..., 0] / 255
        masks = cv2.resize(result.refinement.region, result.photo.size), result.mask
        errors.append([[np.abs(mask - matte).mean(), np.square(mask - matte).mean()] for mask in masks])
    for name, (absolute, squared) in zip(("bilinear", "ours"), np.mean(errors, 0), strict=True):
        print(f"{name:9} MAE {absolute:.4f}  MSE {squared:.4f}")
    print(f"ours has the lower MAE on {sum(ours[0] < plain[0] for plain, ours in errors)} of {len(errors)} photos")


if __name__ == "__main__":
    typer.run(main)
