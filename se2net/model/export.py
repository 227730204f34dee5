"""A checkpoint as ONNX. docs/formats.md names the inputs and outputs."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from se2net.cutout.kinds import UNKNOWN
from se2net.files import atomic_write
from se2net.model import DetailNet, Network, SE2Net, checkpoint
from se2net.model.stored_weights import use_stored_weights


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


def export_onnx(source: Path, path: Path, int8: bool = False) -> None:
    """Write a model for batches at its own size, or a detail stage for sides that are any multiple of 32.

    With `int8` the file stores its large weights in 8 bits, and still computes in float32.
    """
    network = checkpoint.load_any(source)
    with tempfile.TemporaryDirectory() as temp:
        if int8:
            checkpoint.save(network, source := Path(temp, "int8.safetensors"), {}, int8=True)
            network = checkpoint.load_any(source)
        model = _public_graph(network)
        if int8:
            use_stored_weights(model, source, embed=True)
    atomic_write(path, model.SerializeToString())


def _public_graph(network: Network) -> onnx.ModelProto:
    size = network.config.size
    image = torch.zeros(2, 3, size, size)
    if isinstance(network, SE2Net):
        return to_onnx(_Probabilities(network), {"image": image}, network.config.branches[::-1], {0: "batch"})
    inputs = {"image": image, "region": torch.zeros(2, 1, size, size)}
    return to_onnx(_Alpha(network), inputs, ["alpha"], dict.fromkeys((0, 2, 3), torch.export.Dim.DYNAMIC))


def to_onnx(
    module: nn.Module, inputs: dict[str, Tensor], outputs: Sequence[str], axes: Mapping[int, object] | None = None
) -> onnx.ModelProto:
    """Trace a module on example inputs. `axes` are those of every input whose length may vary."""
    program = torch.onnx.export(
        module.eval(),
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=outputs,
        dynamic_shapes=axes and (axes,) * len(inputs),  # type: ignore[arg-type]
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this computer's paths in them
    return model
