"""A run's state: one file, replaced in one step, that holds all it needs to go on."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from se2net.model import Config, DetailConfig, Network, build
from se2net.model.checkpoint import read_tensors, write_tensors
from se2net.training.recipes import Recipe

FORMAT = "se2net-training-state"
VERSION = 4  # versions 2 and 3 are the same, but for fields of the recipe and the config that have defaults
FILE = "state.safetensors"


@dataclass
class Run:
    request: dict[str, Any]  # what the command asked for; a command that asks otherwise may not resume it
    recipe: Recipe  # stored whole, so that a run outlives changes to the named recipes
    seed: int
    holdout_interval: int  # without --val, every nth pair validates
    max_steps: int | None
    max_minutes: float | None
    step: int = 0
    seconds: float = 0.0
    best: dict[str, float] | None = None  # the best checkpoint's validation scores

    def progress(self, step: int) -> float:
        """The share of the budget that is spent at `step`: of steps or of time, whichever is larger."""
        by_steps = step / self.max_steps if self.max_steps else 0
        by_time = self.seconds / 60 / self.max_minutes if self.max_minutes else 0
        return min(max(by_steps, by_time), 1)


@dataclass
class State:
    run: Run
    network: Network
    average: dict[str, Tensor] = field(default_factory=dict)  # the averaged weights, where the recipe keeps them
    moments: dict[str, dict[str, Tensor]] = field(default_factory=dict)  # the optimiser's, by weight name


def save_state(path: Path, run: Run, network: Network, average: Network, optimiser: torch.optim.Optimizer) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    if run.recipe.ema_decay:
        tensors |= {f"average/{name}": tensor for name, tensor in average.state_dict().items()}
    for name, weight in network.named_parameters():
        tensors |= {f"optimiser/{name}/{key}": value for key, value in optimiser.state.get(weight, {}).items()}
    write_tensors(path, FORMAT, VERSION, tensors, run=asdict(run), detail=isinstance(network.config, DetailConfig))


def load_state(path: Path) -> State:
    _, version, tensors, fields = read_tensors(path, {FORMAT: VERSION})
    if version == 1:
        _migrate_from_1(fields)
    recipe = fields["run"].pop("recipe")
    config = DetailConfig(**recipe.pop("config")) if fields["detail"] else Config(**recipe.pop("config"))
    state = State(Run(recipe=Recipe(config, **recipe), **fields["run"]), build(config))
    weights = {}
    for key, tensor in tensors.items():
        match key.split("/"):
            case ["network", name]:
                weights[name] = tensor
            case ["average", name]:
                state.average[name] = tensor
            case ["optimiser", name, moment]:
                state.moments.setdefault(name, {})[moment] = tensor
    state.network.load_state_dict(weights)
    return state


def _migrate_from_1(fields: dict[str, Any]) -> None:
    """Version 1 held only SE²Nets, validated on every 35th pair, and judged by MAE alone."""
    run = fields["run"]
    mae = run.pop("best_mae")
    run |= {"best": None if mae is None else {"mae": mae}, "holdout_interval": 35}
    run["request"]["--val"] = None
    fields["detail"] = False


def restore_moments(optimiser: torch.optim.Optimizer, moments: dict[str, dict[str, Tensor]]) -> None:
    for group in optimiser.param_groups:
        for name, weight in zip(group["param_names"], group["params"], strict=True):
            for key, moment in moments.get(name, {}).items():
                # Fused AdamW walks raw memory: a moment needs its weight's layout, which the file does not keep.
                placed = torch.empty_like(weight).copy_(moment) if moment.ndim else moment.to(weight.device)
                optimiser.state[weight][key] = placed
