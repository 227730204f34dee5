"""How often a model finds freshly drawn things of each kind, and leaves blank pictures empty."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
import typer

import se2net
from se2net.image.maps import disc
from se2net.training.data import Pictures, find_training_pairs, holdout_interval, split
from se2net.training.drawing.hard_scenes import HARD_SCENES
from se2net.training.drawing.scenes import empty_scene, object_scene


def is_right(found: np.ndarray, truth: np.ndarray) -> bool:
    """IoU alone would hide a lost small object, or letters that are punched out, so those count by themselves."""
    count, labels = cv2.connectedComponents(truth.view(np.uint8))
    objects = [found[labels == label] for label in range(1, count)]
    deep = cv2.erode(truth.view(np.uint8), disc(5)) > 0
    has_all = all(pixels.mean() > 0.5 for pixels in objects if pixels.size > 100)
    return bool(
        (found & truth).sum() >= 0.9 * (found | truth).sum()
        and has_all
        and (deep & ~found).sum() <= 0.005 * truth.sum()
    )


def main(data: Path, model: str = "dinov2", count: int = 100, each: int = 20) -> None:
    """DATA is DUTS-TR, whose validation split lends objects and textures. No run trains or validates on these seeds."""
    pairs, predictor = find_training_pairs(data), se2net.load(model)
    pictures, ious = Pictures(split(pairs, holdout_interval(len(pairs)))[1], 400, 0), []
    for number in range(count):
        rgb, mask = object_scene(np.random.default_rng([4, number]), *pictures[number])
        found, truth = predictor.predict(rgb).mask > 0.5, mask > 128
        ious.append((found & truth).sum() / (found | truth).sum())
    print(f"IoU 0.9 or more: {sum(iou >= 0.9 for iou in ious)} of {count}; mean IoU {np.mean(ious):.3f}")
    for name, (draw, _) in HARD_SCENES.items():
        rngs = (np.random.default_rng([7, number]) for number in range(each))
        scenes = (draw(rng, partial(pictures.at_random, rng)) for rng in rngs)
        right = sum(is_right(predictor.predict(rgb).mask > 0.5, mask > 128) for rgb, mask in scenes)
        print(f"{name}: {right} of {each} right")
    blanks = [empty_scene(np.random.default_rng([5, number]))[0] for number in range(count // 3)]
    print(f"empty: {sum(predictor.predict(rgb).is_empty for rgb in blanks)} of {len(blanks)}")


if __name__ == "__main__":
    typer.run(main)
