"""How often a model finds freshly drawn lettering, logos and products, and leaves blank pictures empty."""

from pathlib import Path

import numpy as np
import typer

import se2net
from se2net.training.data import Pictures, find_training_pairs, holdout_interval, split
from se2net.training.drawing.scenes import empty_scene, object_scene


def main(data: Path, model: str = "dinov2", count: int = 100) -> None:
    """DATA is DUTS-TR, whose validation split lends objects and textures. No run trains or validates on these seeds."""
    pairs, predictor = find_training_pairs(data), se2net.load(model)
    pictures, ious = Pictures(split(pairs, holdout_interval(len(pairs)))[1], 400, 0), []
    for number in range(count):
        rgb, mask = object_scene(np.random.default_rng([4, number]), *pictures[number])
        found, truth = predictor.predict(rgb).mask > 0.5, mask > 128
        ious.append((found & truth).sum() / (found | truth).sum())
    print(f"IoU 0.9 or more: {sum(iou >= 0.9 for iou in ious)} of {count}; mean IoU {np.mean(ious):.3f}")
    blanks = [empty_scene(np.random.default_rng([5, number]))[0] for number in range(count // 3)]
    print(f"empty: {sum(predictor.predict(rgb).is_empty for rgb in blanks)} of {len(blanks)}")


if __name__ == "__main__":
    typer.run(main)
