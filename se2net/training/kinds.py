"""Teaching a model the kind map: a linear fit of its frozen features to the map of a model that has one."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from se2net.config import STRIDE
from se2net.console import track
from se2net.cutout.kinds import object_weight
from se2net.errors import SE2NetError
from se2net.image import Photo, resample
from se2net.model import SE2Net
from se2net.predictor import Predictor
from se2net.training.data import Pictures
from se2net.training.drawing.hard_scenes import comic, cover, printed_box
from se2net.training.drawing.scenes import object_scene

DRAWN_EVERY = 7  # every nth picture is drawn, and solid whatever the teacher says
SURE = 6  # the teacher's logits are clipped to this
FINE_WEIGHT, SEE_THROUGH_WEIGHT = 2, 12  # added for such places: they are rare, and a plain fit would seldom say so
INNER_WEIGHT = 0.2  # of cells away from the outline, where the detail stage seldom looks
RIDGE = 0.02  # as a share of each feature's variance


class _Fit:
    """The sums of a weighted least-squares fit."""

    def __init__(self, network: SE2Net) -> None:
        self.network, width = network, network.features.deep_width + 1
        self.gram, self.moments = torch.zeros(width, width).double(), torch.zeros(width, 2).double()

    @torch.no_grad()
    def add(self, rgb: np.ndarray, mask: np.ndarray, logits: np.ndarray) -> None:
        network, side = self.network, self.network.config.size
        pixels = torch.tensor(resample(rgb, (side, side))).permute(2, 0, 1)[None] / 255
        deep = network.features((pixels - network.mean) / network.std, (side // STRIDE,) * 2)[2][0]
        target = np.stack([cv2.resize(plane, deep.shape[1:]) for plane in logits])
        shares = object_weight(np.where(mask > 128, np.float32(9), np.float32(-9)), deep.shape[1:])
        place = shares * np.where(cv2.erode(shares, np.ones((3, 3))) > 0.9, INNER_WEIGHT, 1)
        rarity = 1 + FINE_WEIGHT * (target[0] > 0) + SEE_THROUGH_WEIGHT * (target[1] > 0)
        weight = torch.tensor(place * rarity).view(-1, 1).float()
        x = F.pad(deep.flatten(1).T, (0, 1), value=1)  # (cells, features + 1)
        self.gram += (x * weight).T @ x
        self.moments += (x * weight).T @ torch.tensor(target).flatten(1).T

    def solved(self) -> SE2Net:
        means = self.gram[-1] / self.gram[-1, -1]
        penalty = RIDGE * (self.gram.diagonal() - means * self.gram[-1]) + 1e-6  # none on the bias
        weights = torch.linalg.solve(self.gram + penalty.diag(), self.moments).float().T  # (2, features + 1)
        taught = SE2Net(replace(self.network.config, kinds=True))
        head = {"kinds.weight": weights[:, :-1, None, None], "kinds.bias": weights[:, -1]}
        taught.load_state_dict(self.network.state_dict() | head)
        return taught.eval()


def teach_kinds(networks: Sequence[SE2Net], teacher: Predictor, pictures: Pictures, count: int) -> list[SE2Net]:
    """Give each network the kind map, from `count` pictures. Its other maps stay exactly as they are."""
    if not teacher.config.kinds:
        raise SE2NetError(f"{teacher.name} has no kind map to teach")
    fits = [_Fit(network) for network in networks]
    for number in track(range(count), count):
        rgb, mask = _solid_scene(number, pictures) if number % DRAWN_EVERY == 1 else pictures[number]
        logits = np.full((2, 1, 1), -SURE, np.float32)
        if number % DRAWN_EVERY != 1 and (taught := teacher.predict_logits(Photo(rgb)).kinds) is not None:
            logits = taught.clip(-SURE, SURE)
        for fit in fits:
            fit.add(rgb, mask, logits)
    return [fit.solved() for fit in fits]


def _solid_scene(number: int, pictures: Pictures) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng([6, number])
    if rng.random() < 0.4:
        photo, mask = pictures[number]
        return object_scene(rng, photo, mask * 0)  # with an empty mask it takes no real object, which might be furry
    return (comic, cover, printed_box)[rng.integers(3)](rng, lambda: pictures.at_random(rng))
