"""A run's state: one file, replaced in one step, that holds all it needs to go on."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from se2net.model import Config, SE2Net
from se2net.model.checkpoint import read_tensors, write_tensors
from se2net.training.recipes import Recipe

FORMAT = "se2net-training-state"
VERSION = 1
FILE = "state.safetensors"


@dataclass
class Run:
    request: dict[str, Any]  # what the command asked for; a command that asks otherwise may not resume it
    recipe: Recipe  # stored whole, so that a run outlives changes to the named recipes
    seed: int
    max_steps: int | None
    max_minutes: float | None
    step: int = 0
    seconds: float = 0.0
    best_mae: float | None = None

    def progress(self, step: int) -> float:
        """The share of the budget that is spent at `step`: of steps or of time, whichever is larger."""
        by_steps = step / self.max_steps if self.max_steps else 0
        by_time = self.seconds / 60 / self.max_minutes if self.max_minutes else 0
        return min(max(by_steps, by_time), 1)


def save_state(path: Path, run: Run, network: SE2Net, optimiser: torch.optim.Optimizer) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    for name, weight in network.named_parameters():
        tensors |= {f"optimiser/{name}/{key}": value for key, value in optimiser.state.get(weight, {}).items()}
    write_tensors(path, FORMAT, VERSION, tensors, run=asdict(run))


def load_state(path: Path) -> tuple[Run, SE2Net, dict[str, dict[str, Tensor]]]:
    """The run, its network, and the optimiser's moments by weight name."""
    tensors, fields = read_tensors(path, FORMAT, VERSION)
    recipe = fields["run"].pop("recipe")
    run = Run(recipe=Recipe(config=Config(**recipe.pop("config")), **recipe), **fields["run"])
    weights = {}
    moments: dict[str, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        match key.split("/"):
            case ["network", name]:
                weights[name] = tensor
            case ["optimiser", name, moment]:
                moments.setdefault(name, {})[moment] = tensor
    network = SE2Net(run.recipe.config)
    network.load_state_dict(weights)
    return run, network, moments


def restore_moments(optimiser: torch.optim.Optimizer, moments: dict[str, dict[str, Tensor]]) -> None:
    for group in optimiser.param_groups:
        for name, weight in zip(group["param_names"], group["params"], strict=True):
            for key, moment in moments.get(name, {}).items():
                # Fused AdamW walks raw memory: a moment needs its weight's layout, which the file does not keep.
                placed = torch.empty_like(weight).copy_(moment) if moment.ndim else moment.to(weight.device)
                optimiser.state[weight][key] = placed
