"""The forward pass on a CUDA GPU, where launching kernels and copying maps take longer than the arithmetic."""

from collections.abc import Callable
from threading import Lock

import torch
from torch import Tensor

Forward = Callable[[Tensor], dict[str, Tensor]]

_TURN = Lock()  # a graph has one input and one output, and a process can record only one graph at a time


class CudaForward:
    """`forward` in float16, from CPU tensors to CPU tensors. A batch of one replays a CUDA graph if `graphs`."""

    def __init__(self, forward: Forward, device: torch.device, graphs: bool) -> None:
        self._forward, self._device, self._graphs = forward, device, graphs
        self._graph: _Graph | None = None

    def __call__(self, batch: Tensor) -> dict[str, Tensor]:
        with _TURN, torch.cuda.device(self._device), torch.autocast("cuda", torch.float16, cache_enabled=False):
            batch = batch.to(self._device)
            if self._graphs and len(batch) == 1:
                self._graph = self._graph or _Graph(self._forward, batch)
                outputs = self._graph.replay(batch)
            else:
                outputs = self._forward(batch)
            # A non-blocking copy goes to pinned memory, which PyTorch reuses.
            outputs = {name: output.to("cpu", non_blocking=True) for name, output in outputs.items()}
            torch.cuda.current_stream().synchronize()
        return outputs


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
