"""Starting or resuming a run."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from filelock import FileLock, Timeout

from se2net.errors import SE2NetError
from se2net.hub import locate
from se2net.model import Config, Network, build, checkpoint
from se2net.training.data import content_digest, find_photos, find_training_pairs, holdout_interval, names_digest, split
from se2net.training.detail_task import DetailTask
from se2net.training.loop import fit
from se2net.training.monitor import BEST
from se2net.training.recipes import RECIPES, Recipe
from se2net.training.saliency_task import SaliencyTask
from se2net.training.state import FILE, Run, State, load_state
from se2net.training.task import Task


@dataclass(frozen=True)
class Options:
    """Those of `se2net train`, whose help describes them."""

    recipe: str
    data: Path
    val: Path | None
    photos: Path | None
    out: Path
    init: str | None
    steps: int | None
    minutes: float | None
    seed: int
    settings: list[str]
    validations: int
    cpu: bool
    precision: str | None
    workers: int | None


def train(options: Options) -> None:
    if options.recipe not in RECIPES:
        raise SE2NetError(f"no recipe {options.recipe!r}: the recipes are {', '.join(RECIPES)}")
    pairs = find_training_pairs(options.data)
    given_validation = find_training_pairs(options.val) if options.val else []
    large = find_photos(options.photos) if options.photos else []
    if large and isinstance(RECIPES[options.recipe].config, Config):
        raise SE2NetError("--photos is for the detail recipe: a model learns only from photos with masks")
    request = {
        "recipe": options.recipe,
        "--set": options.settings,
        "--init": options.init,
        "--seed": options.seed,
        "--data": names_digest(pairs),
        "--val": names_digest(given_validation) if given_validation else None,
        "--photos": len(large),
        "pictures whose hash is": content_digest([*chain(*pairs, *given_validation), *large]),
    }
    torch.manual_seed(options.seed)
    accelerator = _accelerator(options)
    with ExitStack() as held:
        if accelerator.is_main_process:
            try:
                held.enter_context(FileLock(options.out / ".lock", blocking=False))
            except Timeout:
                raise SE2NetError(f"another trainer is using {options.out}: give a new --out") from None
        state = _resume(options.out, request) if (options.out / FILE).exists() else _start(options, request, len(pairs))
        accelerator.wait_for_everyone()  # the first to finish must not write what another has yet to look for
        run = state.run
        if options.steps or options.minutes:
            run.max_steps, run.max_minutes = options.steps, options.minutes
        if run.recipe.batch % accelerator.num_processes:
            raise SE2NetError(f"{accelerator.num_processes} processes cannot share a batch of {run.recipe.batch}")
        training, validation = (pairs, given_validation) if given_validation else split(pairs, run.holdout_interval)
        accelerator.print(f"{len(training)} pairs train, and {len(validation)} validate")
        workers = 8 * (accelerator.device.type == "cuda") if options.workers is None else options.workers
        task: Task
        if isinstance(run.recipe.config, Config):
            task = SaliencyTask(run.recipe, training, validation, run.seed)
        else:
            with accelerator.main_process_first():  # it labels the photos, and the others find that done
                task = DetailTask(run.recipe, training, validation, run.seed, large, options.out / "examples")
        if options.init and (run.recipe.keeps_found or run.recipe.blend):
            task.start = checkpoint.load_any(locate(options.init))
        fit(state, task, options.out, accelerator, options.validations, workers)


def _accelerator(options: Options) -> Accelerator:
    precision = "no"
    if cuda := torch.cuda.is_available() and not options.cpu:
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    mps = torch.backends.mps.is_available() and not options.cpu
    # No loss reads the kind map.
    parallel = DistributedDataParallelKwargs(find_unused_parameters=True)
    return Accelerator(
        cpu=not (cuda or mps), mixed_precision=options.precision or precision, kwargs_handlers=[parallel]
    )


def _resume(out: Path, request: dict[str, Any]) -> State:
    state = load_state(out / FILE)
    for name, value in request.items():
        # Version 1 of the state has no hash of the pictures, and takes that of the first to resume it.
        if (stored := state.run.request.setdefault(name, value)) != value:
            raise SE2NetError(f"{out} holds a run with {name} {stored}, not {value}: give a new --out")
    print(f"Resuming {out} from step {state.run.step}")
    return state


def _start(options: Options, request: dict[str, Any], pairs: int) -> State:
    if (options.out / BEST).exists():
        raise SE2NetError(f"{options.out / BEST} would be overwritten: give a new --out")
    recipe, network = initial_network(RECIPES[options.recipe], options.settings, options.init)
    return State(Run(request, recipe, options.seed, holdout_interval(pairs), recipe.steps, None), network)


def initial_network(recipe: Recipe, settings: list[str], init: str | None) -> tuple[Recipe, Network]:
    """Build a new run's recipe and network. A checkpoint to fine-tune brings its own config."""
    if init is None:
        recipe = recipe.changed(settings)
        if recipe.needs_init or recipe.keeps_found or recipe.blend:
            raise SE2NetError("this recipe fine-tunes a model: name one, such as --init dinov2")
        return recipe, build(recipe.config, pretrained=recipe.pretrained)
    load = checkpoint.load if isinstance(recipe.config, Config) else checkpoint.load_detail
    trained = load(locate(init))
    recipe = replace(recipe, config=trained.config).changed(settings)
    network = build(recipe.config)
    try:
        network.load_state_dict(trained.state_dict())
    except RuntimeError as error:
        raise SE2NetError(f"--set changes the network's shape, so the weights of {init} do not fit it") from error
    return recipe, network
