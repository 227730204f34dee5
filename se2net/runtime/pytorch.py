"""Running with torch: on a GPU, during training, and for a checkpoint that has no compiled graph."""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from threading import Lock

import numpy as np
import torch
from torch import Tensor

from se2net.model import SE2Net, checkpoint
from se2net.model.inference import DetailInference, ModelInference
from se2net.runtime.runner import DetailForward, Model, Runner

if hasattr(os, "register_at_fork"):  # OpenMP's threads do not survive a fork, and a child that used them would hang
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class TorchRunner(Runner):
    device: torch.device

    def __init__(self, device: torch.device | str) -> None:
        self.device = torch.device(device)

    def turn(self) -> AbstractContextManager:
        """What is held while a network runs."""
        return nullcontext()

    def prepare(self, network: SE2Net) -> Callable[[Tensor], dict[str, Tensor]]:
        return ModelInference(network).to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def load_model(self, path: Path) -> Model:
        return self.take_network(checkpoint.load(path))

    def take_network(self, network: SE2Net) -> Model:
        """Run a network that is in memory. This rebuilds it, so that it cannot be trained or saved afterwards."""
        run = self.prepare(network)

        def forward(pixels: np.ndarray) -> tuple[dict[str, np.ndarray], float]:
            with torch.inference_mode(), self.turn():
                start = time.perf_counter()
                outputs = run(torch.from_numpy(pixels).to(self.device))
                return {name: maps.cpu().numpy() for name, maps in outputs.items()}, time.perf_counter() - start

        return Model(network.config, forward)

    def load_detail(self, path: Path) -> DetailForward:
        run = DetailInference(checkpoint.load_detail(path))
        run.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

        def forward(tiles: np.ndarray, coarse: np.ndarray) -> np.ndarray:
            with torch.inference_mode(), self.turn():
                return run(*(torch.from_numpy(array).to(self.device) for array in (tiles, coarse))).cpu().numpy()

        return self.in_parts(forward)


class AcceleratorRunner(TorchRunner):
    """One thread at a time: two on MPS can abort the process, and a CUDA graph has one input and one output."""

    tiles_at_once = 64
    _lock = Lock()

    def turn(self) -> AbstractContextManager:
        return self._lock
