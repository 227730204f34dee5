"""What the loop needs to know about the network that it trains."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn
from torch.utils.data import Dataset

from se2net.evaluation.pairs import Pair
from se2net.model import Network
from se2net.training.data import Draw, Pictures
from se2net.training.recipes import Recipe

Sample = tuple[np.ndarray, ...]


class Task(Dataset[Sample], ABC):
    start: Network | None = None  # the --init model, for a recipe with `keeps_found` or `blend`

    def __init__(self, recipe: Recipe, training: list[Pair], validation: list[Pair], seed: int) -> None:
        self.recipe, self.seed = recipe, seed
        # DUTS pictures are 400 px. Larger ones are reduced, so that crops and 5 px edges mean the same.
        longest = max(400, recipe.config.size * 4 // 3)
        self.training = Pictures(training, longest, seed)
        self.validation = Pictures(validation, longest, 0)

    @abstractmethod
    def __getitem__(self, draw: Draw) -> Sample:
        """Make one training sample."""

    @abstractmethod
    def loss(self, model: nn.Module, average: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        """Compute the loss on a batch of samples. `average` is the model with averaged weights, in eval mode."""

    @abstractmethod
    def validate(self, network: Network) -> tuple[dict[str, float], np.ndarray]:
        """Score a network in eval mode, and draw a sheet of its results."""
