"""What the network says about one photo."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

FUSION = "Fusion"


def step_names(stages: int) -> list[str]:
    return [*(f"Stage {t}" for t in range(1, stages + 1)), FUSION]


@dataclass(frozen=True, eq=False)
class Prediction:
    logits: Mapping[str, np.ndarray]  # by branch, (T + 1, S, S): the fusion, then stages 1 to T

    @property
    def steps(self) -> list[str]:
        return step_names(len(self.logits["region"]) - 1)

    def map(self, branch: str, step: str, size: tuple[int, int]) -> np.ndarray:
        """One map in 0..1, at a width and height."""
        channel = 0 if step == FUSION else self.steps.index(step) + 1
        values = cv2.resize(-self.logits[branch][channel], size)
        np.exp(values.clip(-30, 30, out=values), out=values)
        values += 1
        return np.reciprocal(values, out=values)

    def maps(self, branch: str, size: tuple[int, int]) -> dict[str, np.ndarray]:
        """Every step's map, by name. Empty for a branch that the model lacks."""
        return {step: self.map(branch, step, size) for step in self.steps if branch in self.logits}
