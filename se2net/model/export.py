"""A checkpoint as ONNX."""

from pathlib import Path

import torch
from torch import Tensor, nn

from se2net.files import atomic_write
from se2net.model import SE2Net


class _Probabilities(nn.Module):
    def __init__(self, network: SE2Net) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        logits = self.network(image)
        return tuple(logits[branch].sigmoid() for branch in reversed(logits))


def export_onnx(network: SE2Net, path: Path) -> None:
    """Input "image": (N, 3, S, S) RGB in 0..1. Outputs "region", "edge": (N, T + 1, S, S) in 0..1, fusion first."""
    size = network.config.size
    program = torch.onnx.export(
        _Probabilities(network).eval(),
        (torch.zeros(2, 3, size, size),),
        input_names=["image"],
        output_names=network.config.branches[::-1],
        dynamic_shapes=({0: "batch"},),
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this computer's paths in them
    atomic_write(path, model.SerializeToString())
