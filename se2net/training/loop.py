"""The training loop."""

import math
import time
from pathlib import Path

import torch
from accelerate import Accelerator
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from timm.utils import ModelEmaV3
from torch import Tensor, nn
from torch.utils.data import DataLoader

from se2net.errors import SE2NetError
from se2net.training.cpu import use_quick_kernels
from se2net.training.data import batches
from se2net.training.monitor import Monitor
from se2net.training.optim import freeze, make_optimiser, set_rates
from se2net.training.state import FILE, State, restore_moments, save_state
from se2net.training.task import Task

SAVE_SECONDS = 60


class _Wrapper(nn.Module):
    """Accelerate patches the outermost module's forward. This keeps that off the network that is saved."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> object:
        return self.network(*inputs)


def fit(state: State, task: Task, out: Path, accelerator: Accelerator, validations: int, workers: int) -> None:
    """Train until the run's budget is spent."""
    run, network, recipe = state.run, state.network, state.run.recipe
    device, main = accelerator.device, accelerator.is_main_process
    cuda = device.type == "cuda"
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = ModelEmaV3(network, recipe.ema_decay, use_warmup=True, foreach=cuda)
    average.module.load_state_dict(state.average or network.state_dict())
    freeze(network, recipe.frozen, recipe.fixed_norms)
    bare_optimiser = make_optimiser(network, recipe)
    restore_moments(bare_optimiser, state.moments)
    if device.type == "cpu":
        use_quick_kernels(network)
    model, optimiser = accelerator.prepare(_Wrapper(network), bare_optimiser)

    rank, ranks = accelerator.process_index, accelerator.num_processes
    draws = batches(run.step, recipe.batch, rank, ranks, lambda step: recipe.side(run.progress(step)))
    loader = iter(DataLoader(task, batch_sampler=draws, num_workers=workers, pin_memory=cuda))

    def save() -> None:
        save_state(out / FILE, run, network, average.module, bare_optimiser)

    monitor = Monitor(run, task, average.module, out) if main else None
    if monitor:
        if run.request["--init"] and run.best is None:  # so that a run never calls a worse model its best
            monitor.validate()
        save()
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, disable=not main, speed_estimate_period=600) as bar:
        line = bar.add_task("starting", total=1)
        started, saved_at = time.monotonic() - run.seconds, run.seconds
        while (progress := run.progress(run.step)) < 1:
            epoch = run.step * recipe.batch // len(task.training.pairs)
            set_rates(bare_optimiser, recipe, run.step, epoch, progress)
            loss = task.loss(model, average.module, [part.to(device, non_blocking=cuda) for part in next(loader)])
            optimiser.zero_grad()
            accelerator.backward(loss)
            if not recipe.paper:
                accelerator.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step()
            run.step += 1
            average.update(network, run.step)

            # Every process takes the same clock, so that all stop at the same step.
            own = torch.stack([loss.detach(), loss.new_tensor(time.monotonic() - started)])
            mean_loss, run.seconds = accelerator.reduce(own, "mean").tolist()
            if not math.isfinite(mean_loss):
                raise SE2NetError(f"the loss is {mean_loss} at step {run.step}: try a lower --set head_lr")
            if monitor:
                bar.update(line, completed=run.progress(run.step), description=f"step {run.step} loss {mean_loss:.3f}")
                monitor.record(mean_loss, max(group["lr"] for group in bare_optimiser.param_groups))
                due = int(run.progress(run.step) * validations) > int(progress * validations)
                if due:
                    monitor.validate()
                if due or run.seconds - saved_at > SAVE_SECONDS:
                    save()
                    saved_at = run.seconds
    if monitor:
        monitor.finish()
    accelerator.end_training()
