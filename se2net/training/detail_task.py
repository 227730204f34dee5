"""Training the detail stage: its patches, its loss and its validation."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor, nn

from se2net.cutout.kinds import UNKNOWN
from se2net.errors import SE2NetError
from se2net.evaluation.pairs import Pair
from se2net.image import to_uint8
from se2net.image.maps import sigmoid
from se2net.model import Network
from se2net.training.data import Draw, Pictures
from se2net.training.drawing.hard_scenes import comic, printed_box
from se2net.training.drawing.patches import Patch, drawn_patch, openwork_patch, recomposed_patch, solid_patch, weakened
from se2net.training.drawing.scenes import object_scene
from se2net.training.drawing.textures import log_uniform
from se2net.training.examples import Example, Examples
from se2net.training.losses import matting_loss
from se2net.training.recipes import Recipe
from se2net.training.targets import Target, target_of
from se2net.training.task import Sample, Task

SHARES = {  # of the patches
    "first pass": 0.24,  # a labelled photo with the main network's map
    "second pass": 0.07,  # one that SAM has outlined, enlarged, with the first pass's map
    "large": 0.12,  # a large photo that SAM has outlined; without any, these are of the first pass
    "drawn": 0.33,
    "openwork": 0.11,
    "recomposed": 0.08,
    "scene": 0.05,  # lettering, comics and printed boxes
}
REAL = ("first pass", "second pass", "large")
WEAK_SHARE = 0.15  # these start from an under-confident map, as a weaker model gives
UNKNOWN_SHARE = 0.05  # these have no kind map
REFINED_SHARE = 0.35  # of drawn patches: these start from the network's own answer at half the size
WINDOW, SAMPLES_PER_PHOTO = 16, 32  # large photos come from a sliding window, so that each is decoded seldom
VALIDATION_PHOTOS, VALIDATION_PATCHES = 60, 300


class DetailTask(Task):
    def __init__(
        self, recipe: Recipe, training: list[Pair], validation: list[Pair], seed: int, large: list[Path], folder: Path
    ) -> None:
        """`large` are photos with no masks. What is computed from each real photo is kept in `folder`."""
        super().__init__(recipe, training, validation, seed)
        chosen = np.random.default_rng([seed, 3]).permutation(len(training))[: recipe.real_photos]
        self.examples = Examples([training[i] for i in sorted(chosen)], folder / "training", recipe.sam)
        self.held_out = Examples(validation[:VALIDATION_PHOTOS], folder / "validation", recipe.sam)
        self.large = Examples([(photo, None) for photo in large], folder / "large", recipe.sam)
        if not (len(self.examples) and len(self.held_out)):
            raise SE2NetError("none of the training pairs, or none of the validation pairs, can be read")

    def __getitem__(self, draw: Draw) -> Sample:
        rng = np.random.default_rng([self.seed, 1, draw.number])
        source = str(rng.choice(list(SHARES), p=list(SHARES.values())))
        refined = source not in REAL and rng.random() < REFINED_SHARE
        if source == "large" and self.large.outlined:
            order = np.random.default_rng([self.seed, 4]).permutation(self.large.outlined)
            number = order[(draw.number // SAMPLES_PER_PHOTO + rng.integers(WINDOW)) % len(order)]
            patch = _large_patch(rng, *_with_target(self.large, number), draw.side)
        else:
            patch = _patch(rng, source, self.training, self.examples, draw.side, refined)
        return *_varied(rng, patch), np.array(refined)

    def loss(self, model: nn.Module, average: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        rgb, kinds = batch[0].permute(0, 3, 1, 2) / 255, batch[4].permute(0, 3, 1, 2)
        coarse, alpha, weight = (plane[:, None] for plane in batch[1:4])
        if (again := batch[5]).any():
            with torch.no_grad():
                first = average(*(F.avg_pool2d(planes[again], 2) for planes in (rgb, coarse, kinds)))
                coarse[again] = F.interpolate(first, scale_factor=2, mode="bilinear")
        return matting_loss(model(rgb, coarse, kinds), alpha, weight)

    @torch.inference_mode()
    def validate(self, network: Network) -> tuple[dict[str, float], np.ndarray]:
        """Score alpha on fixed patches that are made from the validation pairs."""
        device, errors, rows = next(network.parameters()).device, [], []
        for number in range(min(VALIDATION_PATCHES, 6 * len(self.validation.pairs))):
            rng = np.random.default_rng([3, number])
            source = str(rng.choice(list(SHARES), p=list(SHARES.values())))
            patch = _patch(rng, source, self.validation, self.held_out, self.recipe.config.size, refined=False)
            planes = patch.rgb / np.float32(255), patch.coarse[..., None], patch.kinds
            logits = network(*(torch.tensor(plane, device=device).permute(2, 0, 1)[None] for plane in planes))
            alpha = logits[0, 0].sigmoid().cpu().numpy()
            errors.append(np.mean(np.abs(alpha - patch.alpha) * patch.weight))
            maps = sigmoid(patch.coarse), alpha, patch.alpha
            rows.append(np.hstack([patch.rgb, *(np.dstack([to_uint8(values)] * 3) for values in maps)]))
        return {"mae": float(np.mean(errors))}, np.vstack(rows[:8])


def _patch(rng: Generator, source: str, pictures: Pictures, examples: Examples, side: int, refined: bool) -> Patch:
    if source == "second pass" and examples.outlined:
        example = examples[rng.choice(examples.outlined)]
        return _real_patch(rng, example, target_of(example), example.first_pass, side, log_uniform(rng, 1.2, 2.2))
    if source in REAL:
        example = examples[int(rng.integers(len(examples)))]
        coarse = example.coarse * log_uniform(rng, 0.8, 1.3)
        return _real_patch(rng, example, target_of(example), coarse, side, log_uniform(rng, 0.7, 1.2))

    photos = partial(pictures.at_random, rng)
    coarseness = log_uniform(rng, 3, 8) if refined else log_uniform(rng, 1.3, 5)
    if source in ("drawn", "openwork"):
        (photo, mask), draw = photos(), openwork_patch if source == "openwork" else drawn_patch
        return draw(rng, side, mask, [photo, photos()[0], photos()[0]], coarseness)
    if source == "recomposed":
        photo, mask = photos()
        rgb, label = _crop(rng, cv2.Canny(mask, 100, 200), (photo, mask), side, log_uniform(rng, 0.9, 2))
        return recomposed_patch(rng, rgb, label, photos()[0], coarseness)
    kind = rng.integers(3)
    photo, mask = (comic, printed_box)[kind](rng, photos) if kind < 2 else object_scene(rng, *photos())
    rgb, label = _crop(rng, cv2.Canny(photo, 60, 120), (photo, mask), side, log_uniform(rng, 0.7, 2))
    return solid_patch(rng, rgb, label / np.float32(255), coarseness / 1.5)


def _large_patch(rng: Generator, example: Example, target: Target, side: int) -> Patch:
    start = example.first_pass if rng.random() < 0.7 else example.coarse * 1.5
    return _real_patch(rng, example, target, start, side, log_uniform(rng, 0.55, 1.1))


def _real_patch(rng: Generator, example: Example, target: Target, start: np.ndarray, side: int, zoom: float) -> Patch:
    """A crop on the outline, or round the shipped stage's errors. `start` is the logits that it begins with."""
    places = target.errors
    if rng.random() < 0.7 or np.count_nonzero(places) < 20:
        places = (target.alpha > 0.1) & (target.alpha < 0.9)
    planes = example.rgb, start, target.alpha, target.weight, example.kinds
    return Patch(*_crop(rng, places, planes, side, zoom))


def _varied(rng: Generator, patch: Patch) -> Patch:
    if rng.random() < WEAK_SHARE:
        patch = patch._replace(coarse=weakened(rng, patch.coarse))
    if rng.random() < UNKNOWN_SHARE:
        patch = patch._replace(kinds=np.full_like(patch.kinds, UNKNOWN))
    gamma = log_uniform(rng, 0.7, 1.5) * rng.uniform(0.92, 1.08, 3)
    curves = to_uint8(np.linspace(0, 1, 256)[:, None, None] ** gamma)
    patch = patch._replace(rgb=cv2.LUT(patch.rgb, curves))
    flip = rng.choice([1, -1])
    return Patch(*(np.ascontiguousarray(plane[:, ::flip]) for plane in patch))


def _crop(rng: Generator, places: np.ndarray, planes: Sequence[np.ndarray], side: int, zoom: float) -> list[np.ndarray]:
    """The same square of each plane, round a pixel that is set in `places` if any is. A plane may be a smaller map."""
    extent, points = min(int(side / zoom), *places.shape), np.flatnonzero(places)
    centre = np.unravel_index(rng.choice(points), places.shape) if len(points) else rng.integers(places.shape)
    y, x = (centre - extent * rng.uniform(0.2, 0.8, 2)).clip(0, np.array(places.shape) - extent).astype(int)

    def square(plane: np.ndarray) -> np.ndarray:
        if plane.shape[:2] != places.shape:
            plane = cv2.resize(plane, places.shape[::-1])
        method = cv2.INTER_AREA if extent > side else cv2.INTER_CUBIC if plane.dtype == np.uint8 else cv2.INTER_LINEAR
        return cv2.resize(plane[y : y + extent, x : x + extent], (side, side), interpolation=method)

    return list(map(square, planes))


@lru_cache(WINDOW + 2)
def _with_target(examples: Examples, number: int) -> tuple[Example, Target]:
    return (example := examples[number]), target_of(example)
