"""Training samples, read from disk as they are needed."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from torch.utils.data import Dataset

from se2net.errors import SE2NetError
from se2net.evaluation.pairs import Pair, edge_label, find_pairs
from se2net.image import read_map, read_mask, read_photo, resample
from se2net.training.augment import View, paper_view, varied_view
from se2net.training.recipes import Recipe

LAYOUTS = (
    ("images", "masks"),
    ("DUTS-TR-Image", "DUTS-TR-Mask"),
    ("DUTS-TR/DUTS-TR-Image", "DUTS-TR/DUTS-TR-Mask"),
)


def find_training_pairs(root: Path) -> list[Pair]:
    for images, masks in LAYOUTS:
        if (root / images).is_dir():
            pairs = find_pairs(root / images, root / masks)
            if len(pairs) < 2:
                raise SE2NetError(f"{root}: training needs two pairs at least, as one is held out for validation")
            return pairs
    raise SE2NetError(f"{root}: it holds neither images/ and masks/, nor DUTS-TR-Image/ and DUTS-TR-Mask/")


class Draw(NamedTuple):
    number: int  # how many samples the run drew before this one
    side: int


class Samples(Dataset[View]):
    """Sample n depends on the seed and n alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, pairs: list[Pair], recipe: Recipe, seed: int, teacher: Mapping[str, Path] | None = None) -> None:
        """`teacher` holds another model's soft mask for each stem. A region label is then half that, half the truth."""
        self.pairs, self.seed, self.teacher = pairs, seed, teacher
        self.view = paper_view if recipe.paper else varied_view
        # DUTS pictures are 400 px. Larger ones are reduced, so that crops and 5 px edges mean the same.
        self.longest = max(400, recipe.config.size * 4 // 3)

    def __getitem__(self, draw: Draw) -> View:
        epoch, place = divmod(draw.number, len(self.pairs))
        pair = self.pairs[_shuffled(len(self.pairs), self.seed, epoch)[place]]
        photo = read_photo(pair.image).within(self.longest)
        region = resample(read_mask(pair.mask).astype(np.uint8) * 255, photo.size)
        edge = edge_label(region > 128).astype(np.uint8) * 255
        if self.teacher:
            region = cv2.addWeighted(region, 0.5, read_map(self.teacher[pair.image.stem], photo.size), 0.5, 0)
        labels = cv2.merge([edge, region])
        return self.view(photo.to_srgb(), labels, draw.side, np.random.default_rng([self.seed, 1, draw.number]))


def batches(first_step: int, batch: int, rank: int, ranks: int, side: Callable[[int], int]) -> Iterator[list[Draw]]:
    """One process's share of each step's batch, without end."""
    for step in count(first_step):
        size = side(step)
        yield [Draw(step * batch + i, size) for i in range(rank, batch, ranks)]


@lru_cache(2)
def _shuffled(length: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(length)
