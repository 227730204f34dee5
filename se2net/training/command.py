"""The trainer's command line."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs

from se2net.errors import SE2NetError
from se2net.evaluation.pairs import find_by_stem, split
from se2net.hub import locate
from se2net.model import SE2Net, checkpoint
from se2net.training import state
from se2net.training.data import find_training_pairs
from se2net.training.loop import fit
from se2net.training.monitor import BEST
from se2net.training.recipes import RECIPES, Recipe


def train(
    recipe: str,
    data: Path,
    out: Path | None,
    init: str | None,
    teacher: Path | None,
    steps: int | None,
    minutes: float | None,
    seed: int,
    settings: list[str] | None,
    validations: int,
    cpu: bool,
    precision: str | None,
    workers: int | None,
) -> None:
    """Train SE²Net. The same command resumes a run that was stopped."""
    if recipe not in RECIPES:
        raise SE2NetError(f"no recipe {recipe!r}: the recipes are {', '.join(RECIPES)}")
    out = out or Path("runs") / recipe
    pairs = find_training_pairs(data)
    taught = find_by_stem(teacher, [pair.image.stem for pair in split(pairs)[0]]) if teacher else None
    names = hashlib.sha256(ascii([pair.image.name for pair in pairs]).encode()).hexdigest()
    request: dict[str, Any] = {"recipe": recipe, "--set": settings or [], "--init": init, "--seed": seed}
    request["--data"] = f"{len(pairs)} pairs, {names[:12]}"
    request["--teacher"] = teacher and teacher.resolve().name

    torch.manual_seed(seed)
    if (out / state.FILE).exists():
        run, network, moments = state.load_state(out / state.FILE)
        for name, value in request.items():
            if (stored := run.request.get(name)) != value:
                raise SE2NetError(f"{out} holds a run with {name} {stored}, not {value}: give a new --out")
        print(f"Resuming {out} from step {run.step}")
    elif (out / BEST).exists():
        raise SE2NetError(f"{out / BEST} would be overwritten: give a new --out")
    else:
        chosen, network = start(RECIPES[recipe], settings or [], init)
        run, moments = state.Run(request, chosen, seed, chosen.steps, None), {}
    if steps or minutes:
        run.max_steps, run.max_minutes = steps, minutes

    cuda = torch.cuda.is_available() and not cpu
    usual = "no" if not cuda else "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    accelerator = Accelerator(
        cpu=not (cuda or (torch.backends.mps.is_available() and not cpu)),
        mixed_precision=precision or usual,
        # Without the edge branch nothing reads L.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=not run.recipe.config.edge_branch)],
    )
    if run.recipe.batch % accelerator.num_processes:
        raise SE2NetError(f"{accelerator.num_processes} processes cannot share a batch of {run.recipe.batch} evenly")
    workers = 8 * cuda if workers is None else workers
    fit(run, network, moments, pairs, out, accelerator, teacher=taught, validations=validations, workers=workers)


def start(recipe: Recipe, settings: list[str], init: str | None) -> tuple[Recipe, SE2Net]:
    """A new run's recipe and network. A checkpoint to fine-tune brings its own config."""
    if init is None:
        recipe = recipe.changed(settings)
        return recipe, SE2Net(recipe.config, pretrained=recipe.pretrained)
    trained = checkpoint.load(locate(init))
    recipe = replace(recipe, config=trained.config).changed(settings)
    network = SE2Net(recipe.config)
    try:
        network.load_state_dict(trained.state_dict())
    except RuntimeError as error:
        raise SE2NetError(f"--set changes the network's shape, so the weights of {init} do not fit it") from error
    return recipe, network
