"""Validation, TensorBoard curves, and the checkpoints that a run leaves."""

from copy import deepcopy
from dataclasses import asdict
from pathlib import Path

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from se2net.evaluation.pairs import Pair
from se2net.evaluation.scoring import measure_model, total
from se2net.image import read_mask, read_photo, resample, to_uint8
from se2net.model import SE2Net, checkpoint
from se2net.prediction import FUSION
from se2net.predictor import Predictor
from se2net.training.state import Run

BEST = "best.safetensors"
BEST_INT8 = "best-int8.safetensors"


class Monitor:
    def __init__(self, run: Run, network: SE2Net, validation: list[Pair], out: Path) -> None:
        self.run, self.network, self.validation, self.out = run, network, validation, out
        self.board = SummaryWriter(out / "tensorboard", purge_step=run.step + 1)

    def record(self, loss: float, rate: float) -> None:
        self.board.add_scalar("train/loss", loss, self.run.step)
        self.board.add_scalar("train/rate", rate, self.run.step)

    def validate(self) -> None:
        """Score the network as a user would run it, and keep it if its MAE is the best so far."""
        run = self.run
        predictor = Predictor(deepcopy(self.network), next(self.network.parameters()).device)
        summary = total(measure_model(predictor, self.validation, brief=True))["region", FUSION].summary()
        for name, value in summary.items():
            self.board.add_scalar(f"validation/{name}", value, run.step)
        sheet = np.vstack([_sample_row(predictor, pair) for pair in self.validation[:6]])
        self.board.add_image("photo, truth, regions, edges", sheet, run.step, dataformats="HWC")
        self.board.flush()

        best = run.best_mae is None or summary["mae"] < run.best_mae
        if best:
            recipe = {name: value for name, value in asdict(run.recipe).items() if name != "config"}
            spent = {"steps": run.step, "minutes": round(run.seconds / 60, 1), "validation": summary}
            record = recipe | {"recipe": run.request["recipe"], "seed": run.seed} | spent
            checkpoint.save(self.network, self.out / BEST, record)
            checkpoint.save(self.network, self.out / BEST_INT8, record, int8=True)
            run.best_mae = summary["mae"]
        print(
            f"step {run.step}, {run.seconds / 60:.1f} min: validation MAE {summary['mae']:.4f}, "
            f"max F {summary['max_f']:.4f}{' (best)' * best}",
            flush=True,
        )

    def finish(self) -> None:
        if self.run.best_mae is None:  # resumed with a budget that was already spent
            self.validate()
        self.board.close()
        print(f"Done. Open it with: se2net app --model {self.out / BEST}")


def _sample_row(predictor: Predictor, pair: Pair) -> np.ndarray:
    photo, size = read_photo(pair.image), (128, 128)
    prediction = predictor.predict_logits(photo)
    maps = [read_mask(pair.mask).astype(np.float32)]
    maps += [m for branch in ("region", "edge") for m in prediction.maps(branch, size).values()]
    tiles = [np.dstack([resample(to_uint8(m), size)] * 3) for m in maps]
    return np.hstack([photo.resized(size).to_srgb(), *tiles])
