"""Real photos for the detail stage to learn from, with what the shipped networks and SAM make of them.

That takes seconds a photo, so it is done once and kept in the run's folder.
"""

import io
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import se2net
from se2net.batch.record import digest
from se2net.console import tell, track
from se2net.cutout.detail import LEVELS, DetailStage
from se2net.errors import SE2NetError
from se2net.files import atomic_write
from se2net.image import read_mask, read_photo, resample, to_uint8, write_image
from se2net.predictor import Predictor
from se2net.refine import working_size
from se2net.training.sam import snapped

LABELLED_SIDE, UNLABELLED_SIDE = 400, 1600  # photos are reduced to these
SOLID_SHARE = 0.6  # SAM smooths fur, so it labels only photos with this much solid outline


class Example(NamedTuple):
    """The first three are at the photo's size, and the maps are smaller."""

    rgb: np.ndarray  # uint8
    label: np.ndarray | None  # bool: the data set's mask
    outline: np.ndarray | None  # uint8: SAM's mask
    coarse: np.ndarray  # the default model's logits
    kinds: np.ndarray  # its kind map
    first_pass: np.ndarray  # the shipped detail stage's logits after its first pass


class Examples:
    """Each source is a photo and its mask, or None where it has no mask. One that cannot be read is named and left."""

    def __init__(self, sources: Sequence[tuple[Path, Path | None]], folder: Path, use_sam: bool) -> None:
        self.folder, self.sources = folder, []
        self._names = {photo: digest(photo.read_bytes()) for photo, _ in sources}
        for photo, mask in track(sources, len(sources)):
            try:
                if not self._file(photo, ".npz").exists():
                    self._prepare(photo, mask, use_sam)
                self.sources.append((photo, mask))
            except SE2NetError as error:
                tell(f"skipping a photo: {error}")
        self.outlined = [i for i, (photo, _) in enumerate(self.sources) if self._file(photo, ".png").exists()]

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, number: int) -> Example:
        photo, mask = self.sources[number]
        outline = self._file(photo, ".png")
        with np.load(self._file(photo, ".npz")) as maps:
            coarse, kinds, first_pass = (maps[name].astype(np.float32) for name in ("coarse", "kinds", "first_pass"))
        sam = read_photo(outline).rgb[..., 0] if outline.exists() else None
        return Example(*_read(photo, mask), sam, coarse, kinds / 255, first_pass)

    def _prepare(self, photo: Path, mask: Path | None, use_sam: bool) -> None:
        rgb, label = _read(photo, mask)
        predictor, picture = _teacher(), read_photo(rgb)
        prediction, size = predictor.predict_logits(picture), working_size(picture.size)
        coarse, kinds = cv2.resize(prediction.logits["region"][0], size), prediction.kind_map(size)
        assert isinstance(predictor.detail, DetailStage)
        first_pass, _ = replace(predictor.detail, levels=LEVELS[:1])(picture, coarse, kinds)
        on_outline = cv2.Canny((coarse > 0) * np.uint8(255), 100, 200) > 0
        is_solid = on_outline.any() and np.mean(kinds[on_outline].sum(1) < 0.5) > SOLID_SHARE
        if use_sam and is_solid and not self._file(photo, ".png").exists():
            rough = cv2.resize(coarse, picture.size) > 0 if label is None else label
            write_image(snapped(rgb, rough), self._file(photo, ".png"))
        maps = {"coarse": coarse.astype(np.float16), "first_pass": first_pass.astype(np.float16)}
        np.savez(file := io.BytesIO(), allow_pickle=False, kinds=to_uint8(kinds), **maps)
        atomic_write(self._file(photo, ".npz"), file.getvalue())

    def _file(self, photo: Path, suffix: str) -> Path:
        return self.folder / f"{self._names[photo]}{suffix}"


def _read(photo: Path, mask: Path | None) -> tuple[np.ndarray, np.ndarray | None]:
    picture = read_photo(photo).within(LABELLED_SIDE if mask else UNLABELLED_SIDE)
    return picture.to_srgb(), resample(read_mask(mask) * np.uint8(255), picture.size) > 127 if mask else None


@cache
def _teacher() -> Predictor:
    return se2net.load()
