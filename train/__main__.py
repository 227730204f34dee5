"""The trainer's command line."""

import hashlib
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
import typer
from accelerate import Accelerator, DistributedDataParallelKwargs
from typer import Argument, Option

from se2net.dataset import find_by_stem, split
from se2net.errors import SE2NetError
from se2net.locate import locate
from se2net.model import SE2Net, checkpoint
from train import state
from train.data import find_training_pairs
from train.loop import fit
from train.monitor import BEST
from train.recipes import RECIPES, Recipe

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def train(
    recipe: Annotated[str, Argument(help=", ".join(RECIPES))],
    data: Annotated[Path, Option(help="DUTS-TR as it unpacks, or a folder with images/ and masks/.")],
    out: Annotated[Path | None, Option(help="The run's folder.", show_default="runs/RECIPE")] = None,
    init: Annotated[str | None, Option(help="Fine-tune this model: a shipped name, a file or a repo id.")] = None,
    teacher: Annotated[Path | None, Option(help="Distil: a folder of another model's soft masks.")] = None,
    steps: Annotated[int | None, Option(min=1, help="Budget in steps.", show_default="the recipe's")] = None,
    minutes: Annotated[float | None, Option(min=0.01, help="Budget in minutes.")] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    settings: Annotated[list[str] | None, Option("--set", help="Change a recipe or config field: stages=5.")] = None,
    validations: Annotated[int, Option(min=1, help="How many times the run validates.")] = 10,
    cpu: Annotated[bool, Option("--cpu", help="Train on the CPU even where there is a GPU.")] = False,
    precision: Annotated[
        Literal["no", "bf16", "fp16"] | None, Option(help="Mixed precision.", show_default="on for CUDA")
    ] = None,
    workers: Annotated[int | None, Option(min=0, help="Data workers.", show_default="8 for CUDA, else 0")] = None,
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


if __name__ == "__main__":
    try:
        app(prog_name="python -m train")
    except SE2NetError as error:
        sys.exit(f"error: {error}")
