"""The options of `se2net train`. Torch is imported only once the command runs."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from se2net.errors import require


def train(
    recipe: Annotated[str, Argument(help="A recipe's name, such as mobile-cpu.")],
    data: Annotated[Path, Option(help="DUTS-TR as it unpacks, or a folder with images/ and masks/.")],
    out: Annotated[Path | None, Option(help="The run's folder.", show_default="runs/RECIPE")] = None,
    init: Annotated[str | None, Option(help="Fine-tune this model: a shipped name, a file or a repo id.")] = None,
    val: Annotated[Path | None, Option(help="Validate on this folder.", show_default="a part of --data")] = None,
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
    """Train a model. The same command resumes a run that was stopped."""
    require("train", "accelerate", "matplotlib", "tensorboard")
    from se2net.training import command

    options = command.Options(
        recipe=recipe,
        data=data,
        val=val,
        out=out or Path("runs") / recipe,
        init=init,
        steps=steps,
        minutes=minutes,
        seed=seed,
        settings=settings or [],
        validations=validations,
        cpu=cpu,
        precision=precision,
        workers=workers,
    )
    command.train(options)
