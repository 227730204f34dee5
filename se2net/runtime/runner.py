"""A runner turns a network into a function of arrays. A predictor is given one, and knows nothing else of devices."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from threading import Lock

import numpy as np
import torch
from torch import Tensor

from se2net.model import DetailNet, SE2Net
from se2net.runtime.optimise import optimise_detail, optimise_for_inference

# (N, S, S, 3) uint8, to each branch's (N, T + 1, S, S) logits and the seconds that the network took.
ModelForward = Callable[[np.ndarray], tuple[dict[str, np.ndarray], float]]


class Runner:
    """One device, as a CPU uses it. Loading a network rebuilds it, so that it cannot be trained or saved afterwards."""

    batch_size = 1  # photos; a CPU gains nothing from more
    tiles_at_once = 12  # more would not stay in a CPU's cache

    def __init__(self, device: torch.device) -> None:
        self.device = device
        # Once it has freed a block this large, glibc reuses smaller ones instead of mapping new pages for each tensor.
        # That saves about 15,000 page faults a photo. See M_MMAP_THRESHOLD in mallopt(3).
        np.empty(31 * 2**20, np.uint8)

    def turn(self) -> AbstractContextManager:
        """What is held while a network runs."""
        return nullcontext()

    def prepare(self, network: SE2Net) -> Callable[[Tensor], dict[str, Tensor]]:
        network = optimise_for_inference(network, self.device)
        return lambda pixels: network(_channels_first(pixels))

    def load_model(self, network: SE2Net) -> ModelForward:
        run = self.prepare(network)

        def forward(pixels: np.ndarray) -> tuple[dict[str, np.ndarray], float]:
            with torch.inference_mode(), self.turn():
                start = time.perf_counter()
                outputs = run(torch.from_numpy(pixels).to(self.device))
                return {branch: maps.cpu().numpy() for branch, maps in outputs.items()}, time.perf_counter() - start

        return forward

    def load_detail(self, network: DetailNet) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        run = optimise_detail(network, self.device)

        def forward(tiles: np.ndarray, coarse: np.ndarray) -> np.ndarray:
            fine = np.empty_like(coarse)
            for start in range(0, len(tiles), self.tiles_at_once):
                part = slice(start, start + self.tiles_at_once)
                with torch.inference_mode(), self.turn():
                    pixels, logits = (torch.from_numpy(array[part]).to(self.device) for array in (tiles, coarse))
                    rgb, kinds = _channels_first(pixels).split(3, 1)
                    fine[part] = run(rgb, logits[:, None], kinds)[:, 0].cpu().numpy()
            return fine

        return forward


class AcceleratorRunner(Runner):
    """One thread at a time: two on MPS can abort the process, and a CUDA graph has one input and one output."""

    _lock = Lock()

    def turn(self) -> AbstractContextManager:
        return self._lock


def _channels_first(pixels: Tensor) -> Tensor:
    """(N, H, W, C) uint8 to (N, C, H, W) in 0..1."""
    return pixels.permute(0, 3, 1, 2) / 255
