"""Running on Hugging Face's ZeroGPU, which lends a GPU to a forked worker for one call at a time."""

from collections.abc import Callable

import gradio as gr
import httpx
import numpy as np
import spaces
import torch

from se2net.model import DetailNet, SE2Net
from se2net.runtime import pick_runner
from se2net.runtime.cuda import CudaRunner
from se2net.runtime.runner import ModelForward, Runner


class ZeroGpuRunner(Runner):
    """The model runs on the GPU, or on the CPU when that is refused.

    The detail stage stays on the CPU, so that a toggle neither waits for a GPU nor spends a visitor's quota.
    """

    batch_size = CudaRunner.batch_size

    def __init__(self, device: str | None) -> None:
        self._gpu, self._cpu = pick_runner(device), Runner(torch.device("cpu"))
        super().__init__(self._gpu.device)
        if isinstance(self._gpu, CudaRunner):
            self._gpu.graphs = False  # each short-lived worker would record its own

    def load_model(self, network: SE2Net) -> ModelForward:
        twin = SE2Net(network.config)  # under ZeroGPU, a deep copy's time grows with the square of the tensor count
        twin.load_state_dict(network.state_dict())
        on_cpu = self._cpu.load_model(twin)
        on_gpu = spaces.GPU(duration=10)(self._gpu.load_model(network))

        def forward(pixels: np.ndarray) -> tuple[dict[str, np.ndarray], float]:
            try:
                return on_gpu(pixels)
            except (gr.Error, RuntimeError, httpx.HTTPError):  # over quota, no GPU came free, or the scheduler failed
                return on_cpu(pixels)

        return forward

    def load_detail(self, network: DetailNet) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        return self._cpu.load_detail(network)
