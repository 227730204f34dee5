"""A training set: finding it, splitting it, and reading its pairs in a repeatable order."""

import hashlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from se2net.console import tell
from se2net.errors import SE2NetError
from se2net.evaluation.pairs import Pair, find_pairs
from se2net.image import is_image, read_mask, read_photo, resample

LAYOUTS = (
    ("images", "masks"),
    ("DUTS-TR-Image", "DUTS-TR-Mask"),
    ("DUTS-TR/DUTS-TR-Image", "DUTS-TR/DUTS-TR-Mask"),
)


def find_training_pairs(root: Path) -> list[Pair]:
    for images, masks in LAYOUTS:
        if (root / images).is_dir():
            return find_pairs(root / images, root / masks)
    raise SE2NetError(f"{root}: it holds neither images/ and masks/, nor DUTS-TR-Image/ and DUTS-TR-Mask/")


def find_photos(root: Path) -> list[Path]:
    """Every image in a folder and its subfolders."""
    if not (photos := sorted(filter(is_image, root.rglob("*")))):
        raise SE2NetError(f"{root}: no images in it")
    return photos


def holdout_interval(pairs: int) -> int:
    """Every nth pair validates: a fifth of a small set, about 60 of a middling one, every 35th of a large one."""
    return min(max(pairs // 60, 5), 35)


def split(pairs: list[Pair], every: int) -> tuple[list[Pair], list[Pair]]:
    """Split into training and validation pairs. Validation is every nth, from the first."""
    if len(pairs) < 2:
        raise SE2NetError("training needs two pairs at least, as one is held out for validation")
    return [pair for i, pair in enumerate(pairs) if i % every], pairs[::every]


def names_digest(pairs: list[Pair]) -> str:
    digest = hashlib.sha256(ascii([pair.image.name for pair in pairs]).encode())
    return f"{len(pairs)} pairs, {digest.hexdigest()[:12]}"


def content_digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


class Pictures:
    """Pairs as arrays, shuffled anew for each epoch. A pair that cannot be read is named, and the next stands in."""

    def __init__(self, pairs: list[Pair], longest: int, seed: int) -> None:
        self.pairs, self.longest, self.seed = pairs, longest, seed
        self.unreadable: set[Pair] = set()

    def __getitem__(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """The (H, W, 3) sRGB photo and (H, W) mask, both uint8 and reduced to the longest side."""
        epoch, place = divmod(number, len(self.pairs))
        order = _shuffled(len(self.pairs), self.seed, epoch)
        for offset in range(len(order)):
            if arrays := self.read(self.pairs[order[(place + offset) % len(order)]]):
                return arrays
        raise SE2NetError("none of the pairs can be read")

    def at_random(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self[int(rng.integers(len(self.pairs)))]

    def read(self, pair: Pair) -> tuple[np.ndarray, np.ndarray] | None:
        if pair in self.unreadable:
            return None
        try:
            photo = read_photo(pair.image).within(self.longest)
            return photo.to_srgb(), resample(read_mask(pair.mask).astype(np.uint8) * 255, photo.size)
        except SE2NetError as error:
            tell(f"skipping a pair: {error}")
            self.unreadable.add(pair)
            return None


class Draw(NamedTuple):
    """Names a sample. It depends on the seed and this alone, so a resumed run sees what an unbroken one would."""

    number: int  # how many samples the run drew before this one
    side: int


def batches(first_step: int, batch: int, rank: int, ranks: int, side: Callable[[int], int]) -> Iterator[list[Draw]]:
    """One process's share of each step's batch, without end."""
    for step in count(first_step):
        size = side(step)
        yield [Draw(step * batch + i, size) for i in range(rank, batch, ranks)]


@lru_cache(4)
def _shuffled(length: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(length)
