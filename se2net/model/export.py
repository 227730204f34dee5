"""A checkpoint as ONNX. docs/formats.md names the inputs and outputs."""

from pathlib import Path

import torch
from torch import Tensor, nn

from se2net.cutout.kinds import UNKNOWN
from se2net.files import atomic_write
from se2net.model import DetailNet, Network, SE2Net


class _Probabilities(nn.Module):
    def __init__(self, network: SE2Net) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        logits = self.network(image)
        return tuple(logits[branch].sigmoid() for branch in reversed(self.network.config.branches))


class _Alpha(nn.Module):
    def __init__(self, network: DetailNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor, region: Tensor) -> Tensor:
        region = region.clamp(1e-4, 1 - 1e-4)
        kinds = region * 0 + region.new_tensor(UNKNOWN).view(2, 1, 1)
        return self.network(image, (region / (1 - region)).log(), kinds).sigmoid()


def export_onnx(network: Network, path: Path) -> None:
    """Write a model for batches at its own size, or a detail stage for sides that are any multiple of 32."""
    size = network.config.size
    image = torch.zeros(2, 3, size, size)
    if isinstance(network, SE2Net):
        program = torch.onnx.export(
            _Probabilities(network).eval(),
            (image,),
            input_names=["image"],
            output_names=network.config.branches[::-1],
            dynamic_shapes=({0: "batch"},),
            dynamo=True,
            verbose=False,
        )
    else:
        axes = {0: torch.export.Dim.DYNAMIC, 2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC}
        program = torch.onnx.export(
            _Alpha(network).eval(),
            (image, torch.zeros(2, 1, size, size)),
            input_names=["image", "region"],
            output_names=["alpha"],
            dynamic_shapes=(axes, axes),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this computer's paths in them
    atomic_write(path, model.SerializeToString())
