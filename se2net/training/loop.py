"""The training loop."""

import time
from collections.abc import Mapping
from pathlib import Path

import torch
from accelerate import Accelerator
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from torch import Tensor, nn
from torch.utils.data import DataLoader

from se2net.errors import SE2NetError
from se2net.evaluation.pairs import Pair, split
from se2net.model import SE2Net
from se2net.training import state
from se2net.training.cpu import use_quick_kernels
from se2net.training.data import Samples, batches
from se2net.training.losses import paper_loss, structure_loss
from se2net.training.monitor import Monitor
from se2net.training.optim import freeze, make_optimiser, set_rates
from se2net.training.recipes import Recipe

SAVE_SECONDS = 60


def objective(model: nn.Module, recipe: Recipe, rgb: Tensor, planes: Tensor) -> Tensor:
    """The loss on a batch of views."""
    logits = model(rgb.permute(0, 3, 1, 2) / 255)
    labels = {"edge": planes[:, None, ..., 0] / 255, "region": planes[:, None, ..., 1] / 255}
    return paper_loss(logits, labels, recipe.rho, recipe.sigma) if recipe.paper else structure_loss(logits, labels)


def fit(
    run: state.Run,
    network: SE2Net,
    moments: dict[str, dict[str, Tensor]],
    pairs: list[Pair],
    out: Path,
    accelerator: Accelerator,
    *,
    teacher: Mapping[str, Path] | None,
    validations: int,
    workers: int,
) -> None:
    """Train until the run's budget is spent."""
    recipe, device, main = run.recipe, accelerator.device, accelerator.is_main_process
    training, validation = split(pairs)
    freeze(network.to(device, memory_format=torch.channels_last), recipe.frozen)  # type: ignore[call-overload]
    bare_optimiser = make_optimiser(network, recipe)
    state.restore_moments(bare_optimiser, moments)
    if device.type == "cpu":
        use_quick_kernels(network)
    # Accelerate patches the outermost module's forward. The wrapper keeps that off the network that is saved.
    model, optimiser = accelerator.prepare(nn.Sequential(network), bare_optimiser)

    rank, ranks = accelerator.process_index, accelerator.num_processes
    draws = batches(run.step, recipe.batch, rank, ranks, lambda step: recipe.side(run.progress(step)))
    samples = Samples(training, recipe, run.seed, teacher)
    loader = iter(DataLoader(samples, batch_sampler=draws, num_workers=workers, pin_memory=device.type == "cuda"))

    monitor = Monitor(run, network, validation, out) if main else None
    if main:
        state.save_state(out / state.FILE, run, network, bare_optimiser)
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, disable=not main, speed_estimate_period=600) as bar:
        task = bar.add_task("starting", total=1)
        started, saved_at = time.monotonic() - run.seconds, run.seconds
        while (progress := run.progress(run.step)) < 1:
            set_rates(bare_optimiser, recipe, run.step, run.step * recipe.batch // len(training), progress)
            loss = objective(model, recipe, *(part.to(device, non_blocking=True) for part in next(loader)))
            optimiser.zero_grad()
            accelerator.backward(loss)
            if not recipe.paper:
                accelerator.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step()

            # Every process takes the same clock, so that all stop at the same step.
            own = torch.stack([loss.detach(), loss.new_tensor(time.monotonic() - started)])
            mean_loss, run.seconds = accelerator.reduce(own, "mean").tolist()
            run.step += 1
            if not mean_loss < float("inf"):
                raise SE2NetError(f"the loss is {mean_loss} at step {run.step}: try a lower --set head_lr")
            if monitor:
                bar.update(task, completed=run.progress(run.step), description=f"step {run.step} loss {mean_loss:.3f}")
                monitor.record(mean_loss, max(group["lr"] for group in bare_optimiser.param_groups))
                due = int(run.progress(run.step) * validations) > int(progress * validations)
                if due:
                    monitor.validate()
                if due or run.seconds - saved_at > SAVE_SECONDS:
                    state.save_state(out / state.FILE, run, network, bare_optimiser)
                    saved_at = run.seconds
    if monitor:
        monitor.finish()
    accelerator.end_training()
