"""What the tuned path costs in accuracy, on the validation split."""

from pathlib import Path
from unittest.mock import patch

import typer

import se2net
from se2net.evaluation.pairs import split
from se2net.evaluation.scoring import measure_model, total
from se2net.prediction import FUSION
from se2net.training.data import find_training_pairs


def main(data: Path, model: str = "dinov2") -> None:
    """DATA is DUTS-TR. The plain network is float32 on the CPU."""
    _, validation = split(find_training_pairs(data))
    with patch("se2net.predictor.optimise_for_inference", lambda network, device: network):
        plain = se2net.load(model, "cpu")
    for name, predictor in (("plain", plain), ("tuned", se2net.load(model))):
        scores = total(measure_model(predictor, validation, brief=True))["region", FUSION].summary()
        print(f"{name}: MAE {scores['mae']:.5f}, max F {scores['max_f']:.5f}")


if __name__ == "__main__":
    typer.run(main)
