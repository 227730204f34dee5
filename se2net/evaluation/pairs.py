"""Folders of images and ground-truth masks, for training and evaluation."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from se2net.errors import SE2NetError
from se2net.image import is_image, read_size

MASK_ENDING = re.compile(r"[-_. ](mask|gt|seg|segmentation|label|alpha|matte)$", re.IGNORECASE)


class Pair(NamedTuple):
    image: Path
    mask: Path


def edge_label(mask: np.ndarray) -> np.ndarray:
    """Section 4.1: Canny on an (H, W) bool mask, dilated to five pixels."""
    return cv2.dilate(cv2.Canny(mask.astype(np.uint8) * 255, 100, 200), np.ones((5, 5), np.uint8)) > 0


def find_pairs(images: Path, masks: Path) -> list[Pair]:
    """Images and masks of the same stem, sorted by name. The error names every file that does not fit."""
    photos = _by_stem(images)
    labels = _by_stem(masks, photos.keys())
    pairs, faults = [], []
    for stem in photos.keys() | labels.keys():
        # Of a PNG and another mask of one name, the lossless one is the label.
        files = photos[stem] + ([path for path in labels[stem] if path.suffix.lower() == ".png"] or labels[stem])
        if not photos[stem] or not labels[stem]:
            faults.append(f"{files[0]}: nothing of that name in {masks if photos[stem] else images}")
        elif len(files) > 2:
            faults.append(f"{', '.join(map(str, files))}: more than one pair of that name")
        else:
            try:
                (w, h), (mask_w, mask_h) = map(read_size, files)
                if (w, h) != (mask_w, mask_h):
                    faults.append(f"{files[1]}: {mask_w}×{mask_h}, but {files[0]} is {w}×{h}")
            except SE2NetError as error:
                faults.append(str(error))
            pairs.append(Pair(*files))
    if faults:
        raise SE2NetError("\n  ".join(["these files do not pair up:", *sorted(faults)]))
    return sorted(pairs, key=lambda pair: pair.image.name)


def find_by_stem(folder: Path, stems: list[str]) -> dict[str, Path]:
    """The one image in a folder for each stem."""
    files = _by_stem(folder, set(stems))
    if faults := [f"{stem}: {len(files[stem])} files" for stem in stems if len(files[stem]) != 1]:
        raise SE2NetError("\n  ".join([f"{folder} must hold one file for each image:", *faults]))
    return {stem: files[stem][0] for stem in stems}


def _by_stem(folder: Path, photos: Collection[str] = ()) -> dict[str, list[Path]]:
    """A folder's images. One such as a_mask.png counts as "a" if that is among the stems of `photos`."""
    files = defaultdict(list)
    for path in filter(is_image, sorted(folder.glob("*"))):
        bare = MASK_ENDING.sub("", path.stem)
        files[bare if bare in photos and path.stem not in photos else path.stem].append(path)
    if not files:
        raise SE2NetError(f"{folder}: {'no images in it' if folder.is_dir() else 'no such folder'}")
    return files
