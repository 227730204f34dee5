"""What the compiled graphs cost in accuracy, beside torch in float32."""

from pathlib import Path

import typer

import se2net
from se2net.evaluation.pairs import find_pairs
from se2net.evaluation.scoring import measure_model, total
from se2net.refine import FUSION
from se2net.runtime import CpuRunner
from se2net.runtime.pytorch import TorchRunner
from se2net.settings import DETAIL

SCORES = "mae", "max_f", "band_mae", "boundary_f"


def main(images: Path, masks: Path, model: str = "dinov2", every: int = 1) -> None:
    pairs = find_pairs(images, masks)[::every]
    for name, runner in (("torch, float32", TorchRunner("cpu")), ("ONNX Runtime", CpuRunner())):
        for (_, step), scores in total(measure_model(se2net.load(model, runner), pairs, [FUSION, DETAIL])).items():
            print(f"{name}, {step}:", *(f"{key} {scores.summary()[key]:.4f}" for key in SCORES))


if __name__ == "__main__":
    typer.run(main)
