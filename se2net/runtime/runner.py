"""A runner turns a checkpoint into a function of arrays. A predictor is given one, and knows no more of devices."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from se2net.config import Config

# (N, S, S, 3) uint8, to the network's logits by name and the seconds that it took.
ModelForward = Callable[[np.ndarray], tuple[dict[str, np.ndarray], float]]
# (N, H, W, 5) uint8, which is sRGB and then the kind map, and (N, H, W) float32 logits, to finer logits.
DetailForward = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Model(NamedTuple):
    config: Config
    forward: ModelForward


class Runner(ABC):
    """One device's way of running the networks."""

    device: object = "cpu"
    batch_size = 1  # photos; a CPU gains nothing from more
    tiles_at_once = 4  # more would not stay in a CPU's cache

    @abstractmethod
    def load_model(self, path: Path) -> Model:
        """Load an SE²Net's checkpoint."""

    @abstractmethod
    def load_detail(self, path: Path) -> DetailForward:
        """Load a detail stage's checkpoint."""

    def in_parts(self, forward: DetailForward) -> DetailForward:
        """Make a function that takes any number of tiles from one that takes `tiles_at_once`."""

        def run(tiles: np.ndarray, coarse: np.ndarray) -> np.ndarray:
            parts = (slice(start, start + self.tiles_at_once) for start in range(0, len(tiles), self.tiles_at_once))
            return np.concatenate([forward(tiles[part], coarse[part]) for part in parts])

        return run
