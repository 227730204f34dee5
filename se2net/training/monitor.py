"""Validation, TensorBoard curves, and the checkpoints that a run leaves."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from se2net.model import DetailNet, Network, SE2Net, checkpoint
from se2net.training.recipes import Recipe
from se2net.training.state import Run
from se2net.training.task import Task

BEST = "best.safetensors"
BEST_INT8 = "best-int8.safetensors"
# What decides the best, with its title and weight. MAE alone would reward mere confidence.
JUDGED = {"mae": ("MAE", -1.0), "max_f": ("max F", 1.0), "iou": ("IoU", 1.0), "drawn_iou": ("drawn IoU", 0.25)}


def is_better(scores: Mapping[str, float], best: Mapping[str, float]) -> bool:
    return sum(weight * (scores[name] - best[name]) for name, (_, weight) in JUDGED.items() if name in best) > 0


def as_saved(network: Network, start: Network | None, recipe: Recipe) -> Network:
    """The network with the recipe's share of `start`'s weights blended in, and with its offset."""
    if not (recipe.blend or recipe.region_offset):
        return network
    saved = deepcopy(network)
    tensors = saved.state_dict()
    for name, first in start.state_dict().items() if start else ():
        if first.is_floating_point():
            tensors[name].lerp_(first.to(tensors[name]), recipe.blend)
    if isinstance(saved, SE2Net):
        tensors["fusions.region.4.bias"] += recipe.region_offset
    return saved


class Monitor:
    def __init__(self, run: Run, task: Task, network: Network, out: Path) -> None:
        self.run, self.task, self.network, self.out = run, task, network, out
        self.board = SummaryWriter(out / "tensorboard", purge_step=run.step + 1)
        if isinstance(network, DetailNet) and run.best and (out / BEST).exists():
            # Its patches change with the release and the fonts, so a resumed run's stored score may not compare.
            run.best = task.validate(checkpoint.load_detail(out / BEST).to(network.mean.device).eval())[0]

    def record(self, loss: float, rate: float) -> None:
        self.board.add_scalar("train/loss", loss, self.run.step)
        self.board.add_scalar("train/rate", rate, self.run.step)

    def validate(self) -> None:
        """Score the network, and keep it if it is the best so far."""
        run = self.run
        network = as_saved(self.network, self.task.start, run.recipe)
        scores, sheet = self.task.validate(network)
        for name, value in scores.items():
            self.board.add_scalar(f"validation/{name}", value, run.step)
        self.board.add_image("samples", sheet, run.step, dataformats="HWC")
        self.board.flush()

        best = run.best is None or is_better(scores, run.best)
        if best:
            recipe = {name: value for name, value in asdict(run.recipe).items() if name != "config"}
            spent = {"steps": run.step, "minutes": round(run.seconds / 60, 1), "validation": scores}
            record = recipe | {"recipe": run.request["recipe"], "seed": run.seed} | spent
            checkpoint.save(network, self.out / BEST, record)
            checkpoint.save(network, self.out / BEST_INT8, record, int8=True)
            run.best = scores
        listed = ", ".join(f"{title} {scores[name]:.4f}" for name, (title, _) in JUDGED.items() if name in scores)
        print(f"step {run.step}, {run.seconds / 60:.1f} min: validation {listed}{' (best)' * best}", flush=True)

    def finish(self) -> None:
        if self.run.best is None:  # resumed with a budget that was already spent
            self.validate()
        self.board.close()
        if self.run.request["--init"] and not checkpoint.training_record(self.out / BEST).get("steps"):
            print(
                f"Nothing improved: no validation beat step 0, so {self.out / BEST} is the model that you began with. "
                "Check the masks, or try more --steps or a lower --set head_lr."
            )
            return
        option = "--model" if isinstance(self.network, SE2Net) else "--detail-model"
        print(f"Done. Open it with: se2net app {option} {self.out / BEST}")
