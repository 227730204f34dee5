"""Running on a CUDA GPU, where launching kernels and copying maps take longer than the arithmetic."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor

from se2net.model import SE2Net
from se2net.runtime.pytorch import AcceleratorRunner

Forward = Callable[[Tensor], dict[str, Tensor]]


class CudaRunner(AcceleratorRunner):
    """Float16 and batches. With `graphs`, a batch of one replays a CUDA graph."""

    batch_size = 16

    def __init__(self, device: torch.device | str, graphs: bool = True) -> None:
        super().__init__(device)
        self.graphs = graphs

    @contextmanager
    def turn(self) -> Iterator[None]:
        with super().turn(), torch.cuda.device(self.device), torch.autocast("cuda", torch.float16, cache_enabled=False):
            yield

    def prepare(self, network: SE2Net) -> Forward:
        forward, size = super().prepare(network), network.config.size

        @cache
        def graph() -> _Graph:
            return _Graph(forward, torch.zeros(1, size, size, 3, dtype=torch.uint8, device=self.device))

        def run(pixels: Tensor) -> dict[str, Tensor]:
            outputs = graph().replay(pixels) if self.graphs and len(pixels) == 1 else forward(pixels)
            # A non-blocking copy goes to pinned memory, which PyTorch reuses.
            outputs = {name: output.to("cpu", non_blocking=True) for name, output in outputs.items()}
            torch.cuda.current_stream().synchronize()
            return outputs

        return run


class _Graph:
    def __init__(self, forward: Forward, example: Tensor) -> None:
        self._input, self._graph = example.clone(), torch.cuda.CUDAGraph()
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # cuDNN and cuBLAS cannot set themselves up while a graph records
            forward(self._input)
        with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
            self._outputs = forward(self._input)

    def replay(self, batch: Tensor) -> dict[str, Tensor]:
        """The next replay overwrites the result."""
        self._input.copy_(batch)
        self._graph.replay()
        return self._outputs
