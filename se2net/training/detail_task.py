"""Training the detail stage: its patches, its loss and its validation."""

from collections.abc import Sequence
from functools import cache, lru_cache

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor, nn

from se2net.hub import DEFAULT_MODEL, locate
from se2net.image import resample, to_uint8
from se2net.image.maps import sigmoid
from se2net.model import Network, SE2Net, checkpoint
from se2net.runtime.optimise import optimise_for_inference
from se2net.training.data import Draw, Pictures
from se2net.training.drawing.patches import Patch, drawn_patch, openwork_patch, real_patch, recomposed_patch, weakened
from se2net.training.drawing.textures import log_uniform
from se2net.training.losses import matting_loss
from se2net.training.task import Sample, Task

DRAWN_SHARE, RECOMPOSED_SHARE = 0.46, 0.2  # the rest are real
OPENWORK_SHARE = 0.25  # of drawn patches
WEAK_SHARE = 0.35  # these start from an under-confident map
SECOND_PASS_SHARE = 0.3  # these start from the network's own answer at half the size
WINDOW, SAMPLES_PER_PHOTO = 48, 24  # samples draw on a sliding window of photos, so that a coarse map is used again
OTHERS = 5  # photos that go with each one in the window, for textures, outlines and backgrounds
VALIDATION_PATCHES = 300


class DetailTask(Task):
    def __getitem__(self, draw: Draw) -> Sample:
        rng = np.random.default_rng([self.seed, 1, draw.number])
        second_pass = rng.random() < SECOND_PASS_SHARE
        number = draw.number // SAMPLES_PER_PHOTO + int(rng.integers(WINDOW))
        return *_patch(rng, self.training, number, draw.side, second_pass), np.array(second_pass)

    def loss(self, model: nn.Module, average: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        rgb = batch[0].permute(0, 3, 1, 2) / 255
        coarse, alpha, weight = (plane[:, None] for plane in batch[1:4])
        if (again := batch[4]).any():
            with torch.no_grad():
                first = average(F.avg_pool2d(rgb[again], 2), F.avg_pool2d(coarse[again], 2))
                coarse[again] = F.interpolate(first, scale_factor=2, mode="bilinear")
        return matting_loss(model(rgb, coarse), alpha, weight)

    @torch.inference_mode()
    def validate(self, network: Network) -> tuple[dict[str, float], np.ndarray]:
        """Score alpha on fixed patches that are made from the validation pairs."""
        device, errors, rows = next(network.parameters()).device, [], []
        count = min(VALIDATION_PATCHES, 4 * len(self.validation.pairs))
        for number in range(count):
            rng = np.random.default_rng([3, number])
            patch = _patch(rng, self.validation, number, self.recipe.config.size, second_pass=False)
            rgb = torch.tensor(patch.rgb, device=device).permute(2, 0, 1) / 255
            logits = network(rgb[None], torch.tensor(patch.coarse, device=device)[None, None])
            alpha = logits[0, 0].sigmoid().cpu().numpy()
            errors.append(np.mean(np.abs(alpha - patch.alpha) * patch.weight))
            maps = sigmoid(patch.coarse), alpha, patch.alpha
            rows.append(np.hstack([patch.rgb, *(np.dstack([to_uint8(values)] * 3) for values in maps)]))
        return {"mae": float(np.mean(errors))}, np.vstack(rows[:8])


def _patch(rng: Generator, pictures: Pictures, number: int, side: int, second_pass: bool) -> Patch:
    photo, mask = _read(pictures, number)
    coarseness = log_uniform(rng, 3, 8) if second_pass else log_uniform(rng, 1.3, 5)
    others = [_read(pictures, number * OTHERS + int(i)) for i in rng.choice(OTHERS, 2, replace=False)]
    kind = rng.random()
    if kind < DRAWN_SHARE:
        draw = openwork_patch if rng.random() < OPENWORK_SHARE else drawn_patch
        patch = draw(rng, side, others[0][1], [others[0][0], others[1][0], photo], coarseness)
    elif kind < DRAWN_SHARE + RECOMPOSED_SHARE:
        rgb, label = _crop(rng, cv2.Canny(others[0][1], 100, 200), others[0], side, zoom=log_uniform(rng, 0.9, 2))
        patch = recomposed_patch(rng, rgb, label, others[1][0], coarseness)
    else:
        coarse = cv2.resize(_real_coarse(pictures, number), mask.shape[::-1]) * log_uniform(rng, 0.8, 1.6)
        places = _telling_places(rng, photo, coarse, mask)
        patch = real_patch(*_crop(rng, places, (photo, coarse, mask), side, zoom=log_uniform(rng, 0.75, 1.9)))
    if rng.random() < WEAK_SHARE:
        patch = patch._replace(coarse=weakened(rng, patch.coarse))
    gamma = rng.uniform(0.75, 1.3) * rng.uniform(0.92, 1.08, 3)
    curves = to_uint8(np.linspace(0, 1, 256)[:, None, None] ** gamma)
    patch = patch._replace(rgb=cv2.LUT(patch.rgb, curves))
    flip = rng.choice([1, -1])
    return Patch(*(np.ascontiguousarray(plane[:, ::flip]) for plane in patch))


def _telling_places(rng: Generator, photo: np.ndarray, coarse: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Where a real patch may lie: on the outline, or away from it, to teach that doubt and edges are often nothing."""
    outline = cv2.Canny(mask, 100, 200)
    if (kind := rng.random()) < 0.55:
        return outline
    far = cv2.distanceTransform(255 - outline, cv2.DIST_L2, 3)
    if kind < 0.72:
        return (np.abs(coarse) < 3) & (far > 8)
    return (cv2.Canny(photo, 100, 200) > 0) & (far > 30)


def _crop(rng: Generator, places: np.ndarray, planes: Sequence[np.ndarray], side: int, zoom: float) -> list[np.ndarray]:
    """The same square of each plane, round a pixel that is set in `places` if any is."""
    extent, points = min(int(side / zoom), *places.shape), np.argwhere(places)
    centre = points[rng.integers(len(points))] if len(points) else rng.integers(places.shape)
    y, x = (centre - extent * rng.uniform(0.2, 0.8, 2)).clip(0, np.array(places.shape) - extent).astype(int)
    method = cv2.INTER_AREA if extent > side else cv2.INTER_CUBIC
    return [cv2.resize(p[y : y + extent, x : x + extent], (side, side), interpolation=method) for p in planes]


@lru_cache(2 * OTHERS * WINDOW)
def _read(pictures: Pictures, number: int) -> tuple[np.ndarray, np.ndarray]:
    return pictures[number]


@lru_cache(2 * WINDOW)
def _real_coarse(pictures: Pictures, number: int) -> np.ndarray:
    """The default model's logits for a photo that it sees much reduced.

    They are as coarse beside a 400 px photo as its usual map is beside a large one, and wrong in the same ways.
    """
    side = (112, 140, 140, 168, 112, 196, 252)[number % 7]
    pixels = torch.tensor(resample(_read(pictures, number)[0], (side, side)))
    with torch.inference_mode():
        return _default_model()(pixels[None].permute(0, 3, 1, 2) / 255)["region"][0, 0].numpy()


@cache
def _default_model() -> SE2Net:
    return optimise_for_inference(checkpoint.load(locate(DEFAULT_MODEL)), torch.device("cpu"))
