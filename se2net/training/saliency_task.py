"""Training an SE²Net: its samples, its loss and its validation."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from se2net.errors import SE2NetError
from se2net.evaluation.metrics import Scores, measure
from se2net.evaluation.pairs import edge_label
from se2net.image import Photo, resample, to_uint8
from se2net.model import Network, SE2Net
from se2net.predictor import Predictor
from se2net.refine import FUSION
from se2net.runtime import pick_runner
from se2net.runtime.pytorch import TorchRunner
from se2net.training.augment import close_view, paper_view, varied_view, whole_view
from se2net.training.data import Draw
from se2net.training.drawing.hard_scenes import REAL_BACKGROUNDS, any_kind, hard_scene
from se2net.training.drawing.scenes import empty_scene, object_scene
from se2net.training.losses import paper_loss, structure_loss, with_found
from se2net.training.task import Sample, Task

EMPTY_SHARE = 0.08  # of drawn pictures
DRAWN_VALIDATION = 50


class SaliencyTask(Task):
    def __getitem__(self, draw: Draw) -> Sample:
        recipe, rng = self.recipe, np.random.default_rng([self.seed, 1, draw.number])
        rgb, region = self.training[draw.number]
        view, is_real = paper_view if recipe.paper else varied_view, True
        kind = np.random.default_rng([self.seed, 2, draw.number]).random()
        if kind < recipe.drawn_share:
            rgb, region = empty_scene(rng) if rng.random() < EMPTY_SHARE else object_scene(rng, rgb, region)
            view, is_real = whole_view, False
        elif kind < recipe.drawn_share + recipe.close_share:
            view = close_view
        elif kind < recipe.drawn_share + recipe.close_share + recipe.hard_share:
            name = any_kind(rng)
            rgb, region = hard_scene(rng, partial(self.training.at_random, rng), name)
            view, is_real = whole_view, name in REAL_BACKGROUNDS
        edge = edge_label(region > 128).astype(np.uint8) * 255
        return *view(rgb, cv2.merge([edge, region]), draw.side, rng), np.array(is_real)

    def loss(self, model: nn.Module, average: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        rgb, planes, is_real = batch
        rgb = rgb.permute(0, 3, 1, 2) / 255
        logits = model(rgb)
        labels = {"edge": planes[:, None, ..., 0] / 255, "region": planes[:, None, ..., 1] / 255}
        if self.start and self.recipe.keeps_found and is_real.any():
            with torch.no_grad():
                found = self.start.to(rgb.device)(rgb[is_real])["region"][:, :1].sigmoid()
            labels["region"][is_real] = with_found(labels["region"][is_real], found)
        if self.recipe.paper:
            return paper_loss(logits, labels, self.recipe.rho, self.recipe.sigma)
        return structure_loss(logits, labels)

    def validate(self, network: Network) -> tuple[dict[str, float], np.ndarray]:
        """Score the unrefined fusion on the validation pairs, and on drawn pictures if the recipe trains on such."""
        assert isinstance(network, SE2Net)
        runner = pick_runner(network.mean.device)
        runner = runner if isinstance(runner, TorchRunner) else TorchRunner("cpu")  # no graph is compiled yet
        predictor = Predictor(runner.take_network(deepcopy(network)), runner)
        real, drawn, rows = Scores(), Scores(), list[np.ndarray]()
        for arrays in map(self.validation.read, self.validation.pairs):
            if arrays:
                real.add(_measure(predictor, *arrays))
                if len(rows) < 6:
                    rows.append(_sheet_row(predictor, *arrays))
        if not rows:
            raise SE2NetError("none of the validation pairs can be read")
        scores = real.summary()
        if self.recipe.drawn_share:
            for number in range(DRAWN_VALIDATION):
                rng = np.random.default_rng([3, number])
                drawn.add(_measure(predictor, *object_scene(rng, *self.validation[number])))
                if self.recipe.hard_share:
                    photos = partial(self.validation.at_random, rng)
                    drawn.add(_measure(predictor, *hard_scene(rng, photos, any_kind(rng))))
            scores["drawn_iou"] = drawn.summary()["iou"]
        return scores, np.vstack(rows)


def _measure(predictor: Predictor, rgb: np.ndarray, mask: np.ndarray) -> dict[str, np.ndarray]:
    photo = Photo(rgb)
    region = predictor.predict_logits(photo).map("region", FUSION, photo.size)
    return measure(to_uint8(region), mask > 128, structural=False)


def _sheet_row(predictor: Predictor, rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The photo, its mask, then each stage's region and edge maps."""
    size, prediction = (128, 128), predictor.predict_logits(Photo(rgb))
    maps = [resample(mask, size)]
    for branch in ("region", "edge"):
        maps += map(to_uint8, prediction.maps(branch, size).values())
    return np.hstack([resample(rgb, size), *(np.dstack([levels] * 3) for levels in maps)])
