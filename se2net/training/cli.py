"""`se2net train` and `se2net add-kinds`. Torch is imported only once a command runs."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from se2net.console import tell
from se2net.errors import SE2NetError
from se2net.extras import require
from se2net.hub import DEFAULT_MODEL, SUFFIX, locate


def train(
    recipe: Annotated[str, Argument(help="A recipe's name, such as mobile-cpu.")],
    data: Annotated[Path, Option(help="DUTS-TR as it unpacks, or a folder with images/ and masks/.")],
    out: Annotated[Path | None, Option(help="The run's folder.", show_default="runs/RECIPE")] = None,
    init: Annotated[str | None, Option(help="Fine-tune this model: a shipped name, a file or a repo id.")] = None,
    val: Annotated[Path | None, Option(help="Validate on this folder.", show_default="a part of --data")] = None,
    photos: Annotated[Path | None, Option(help="For a detail stage: a folder of large photos with no masks.")] = None,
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
    require("train")
    from se2net.training import command

    options = command.Options(
        recipe=recipe,
        data=data,
        val=val,
        photos=photos,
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


def add_kinds(
    models: Annotated[list[str], Argument(help="Shipped names, checkpoint files or repo ids.")],
    data: Annotated[Path, Option(help="DUTS-TR as it unpacks, or a folder with images/ and masks/.")],
    out: Annotated[Path, Option("--out", "-o", help="A folder for the new checkpoints.")],
    teacher: Annotated[str, Option(help="The model whose kind map they learn.")] = DEFAULT_MODEL,
    count: Annotated[int, Option(min=2, help="How many pictures they learn from.")] = 600,
) -> None:
    """Teach models the kind map, which tells the detail stage what is solid, hair or see-through."""
    require("train")
    import se2net
    from se2net.model import checkpoint
    from se2net.training.data import Pictures, find_training_pairs, holdout_interval, split
    from se2net.training.kinds import teach_kinds

    sources = [locate(model) for model in models]
    targets = [out / f"{source.stem}{SUFFIX}" for source in sources]
    for target in targets:
        if target.exists() or targets.count(target) > 1:
            raise SE2NetError(f"{target} would be overwritten: give a new --out")
    pairs = find_training_pairs(data)
    pictures = Pictures(split(pairs, holdout_interval(len(pairs)))[0], 400, 0)
    taught = teach_kinds(list(map(checkpoint.load, sources)), se2net.load(teacher), pictures, count)
    for network, source, target in zip(taught, sources, targets, strict=True):
        checkpoint.save(network, target, checkpoint.training_record(source) | {"kind_pictures": count}, int8=True)
        tell(f"written to {target}")
