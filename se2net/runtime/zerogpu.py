"""Running on Hugging Face's ZeroGPU, which lends a GPU to a forked worker for one call at a time."""

from pathlib import Path

import gradio as gr
import httpx
import numpy as np
import spaces

from se2net.runtime import CpuRunner, Model
from se2net.runtime.cuda import CudaRunner
from se2net.runtime.pytorch import TorchRunner


class ZeroGpuRunner(CpuRunner):
    """The model runs on the GPU, or on the CPU when that is refused.

    The detail stage stays on the CPU, so that a toggle neither waits for a GPU nor spends a visitor's quota.
    """

    batch_size = CudaRunner.batch_size

    def __init__(self, device: str | None) -> None:
        device = device or "cuda"
        # No CUDA graphs, since each short-lived worker would record its own.
        self._gpu = CudaRunner(device, graphs=False) if device.startswith("cuda") else TorchRunner(device)

    def load_model(self, path: Path) -> Model:
        config, on_cpu = super().load_model(path)
        on_gpu = spaces.GPU(duration=10)(self._gpu.load_model(path).forward)

        def forward(pixels: np.ndarray) -> tuple[dict[str, np.ndarray], float]:
            try:
                return on_gpu(pixels)
            except (gr.Error, RuntimeError, httpx.HTTPError):  # over quota, no GPU came free, or the scheduler failed
                return on_cpu(pixels)

        return Model(config, forward)
