"""What the optimised path costs in accuracy, on the validation split."""

from collections.abc import Callable
from pathlib import Path

import torch
import typer
from torch import Tensor

import se2net
from se2net.evaluation.scoring import measure_model, total
from se2net.model import SE2Net
from se2net.refine import FUSION
from se2net.runtime import Runner
from se2net.training.data import find_training_pairs, holdout_interval, split


class PlainRunner(Runner):
    """The network as it was trained, in float32."""

    def prepare(self, network: SE2Net) -> Callable[[Tensor], dict[str, Tensor]]:
        return lambda pixels: network(pixels.permute(0, 3, 1, 2) / 255)


def main(data: Path, model: str = "dinov2") -> None:
    """DATA is DUTS-TR."""
    pairs = find_training_pairs(data)
    _, validation = split(pairs, holdout_interval(len(pairs)))
    for name, runner in (("plain", PlainRunner(torch.device("cpu"))), ("optimised", None)):
        scores = total(measure_model(se2net.load(model, runner), validation, [FUSION]))["region", FUSION].summary()
        print(f"{name}: MAE {scores['mae']:.5f}, max F {scores['max_f']:.5f}")


if __name__ == "__main__":
    typer.run(main)
