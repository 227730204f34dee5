"""Making the graph with which ONNX Runtime runs a checkpoint on a CPU."""

import glob
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_dynamic, quantize_static
from torch import Tensor

import se2net
from se2net.cutout.detail import DetailStage
from se2net.files import EXAMPLES, atomic_write
from se2net.image import read_photo
from se2net.model import DetailNet, SE2Net, checkpoint
from se2net.model.export import to_onnx
from se2net.model.inference import DetailInference, ModelInference
from se2net.model.stored_weights import use_stored_weights
from se2net.runtime.cpu import graph_path
from se2net.runtime.pytorch import TorchRunner

# Without VNNI, a CPU adds products in pairs in int16. `reduce_range` keeps weights to 7 bits, so that none saturates.
INT8 = {"per_channel": True, "reduce_range": True}
LEAST_CHANNELS = 32  # a narrower convolution gains no time from int8


def compile_graph(path: Path) -> Path:
    """Write a checkpoint's graph beside it, and delete those of earlier checkpoints of that name."""
    network = checkpoint.load_any(path)
    with tempfile.TemporaryDirectory() as temp:
        file = Path(temp, "graph.onnx")
        model = _model_graph(network, file) if isinstance(network, SE2Net) else _detail_graph(network, path, file)
    use_stored_weights(model, path, embed=False)
    del model.graph.value_info[:]
    target = graph_path(path, is_detail=isinstance(network, DetailNet))
    atomic_write(target, model.SerializeToString())
    for other in set(path.parent.glob(f"{glob.escape(path.stem)}.{'[0-9a-f]' * 8}.onnx")) - {target}:
        other.unlink()
    return target


def _model_graph(network: SE2Net, file: Path) -> onnx.ModelProto:
    """A ViT's linear layers and wide 3×3 convolutions run in int8. A CNN stays in float32, as it loses too much."""
    config, size = network.config, network.config.size
    pixels, outputs = torch.zeros(1, size, size, 3, dtype=torch.uint8), [*config.branches, *["kinds"] * config.kinds]
    for layer in network.modules() if config.is_vit else ():
        if isinstance(layer, torch.nn.Linear):  # as an int8 checkpoint is rounded, so that a fine-tuning survives
            layer.weight.data = torch.mul(*checkpoint.quantised(layer.weight, checkpoint.SEVEN_BITS))
    model = to_onnx(ModelInference(network), {"pixels": pixels}, outputs)
    if not config.is_vit:
        return model
    shapes = {tensor.name: tensor.dims for tensor in model.graph.initializer}
    convs = {node.name: shapes[node.input[1]] for node in model.graph.node if node.op_type == "Conv"}
    left = [name for name, (_, channels, side, _) in convs.items() if side != 3 or channels < LEAST_CHANNELS]
    quantize_dynamic(model, file, ["MatMul", "Gemm"], **INT8)
    photos = (read_photo(path).resized((size, size)).to_srgb() for path in sorted(EXAMPLES.glob("*.jpg")))
    return _quantised(file, ({"pixels": rgb[None]} for rgb in photos), ["Conv", "LeakyRelu"], nodes_to_exclude=left)


def _detail_graph(network: DetailNet, path: Path, file: Path) -> onnx.ModelProto:
    inputs = {"tiles": torch.zeros(2, 128, 160, 5, dtype=torch.uint8), "coarse": torch.zeros(2, 128, 160)}
    axes = dict.fromkeys(range(3), torch.export.Dim.DYNAMIC)
    module = DetailInference(network)
    for conv in module.modules():
        if isinstance(conv, torch.nn.Conv2d):
            conv.weight.copy_(rounded_kernels(conv.weight))
    onnx.save(to_onnx(module, inputs, ["logits"], axes), file)
    # A range is the mean of the photos' extremes. The very largest values saturate, but faint hairs get finer steps.
    return _quantised(
        file, _example_tiles(path), ["Conv", "Relu", "MaxPool"], extra_options={"CalibMovingAverage": True}
    )


def rounded_kernels(weight: Tensor) -> Tensor:
    """Round a convolution's weight to the quantiser's levels, so that each kernel keeps its sum.

    The sum is all that a flat picture sees of a kernel. This takes two fifths off the detail stage's error on fur.
    """
    scales = weight.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / checkpoint.SEVEN_BITS
    kernels = (weight / scales).flatten(2)  # (outputs, inputs, taps)
    errors = kernels - kernels.round()
    missing = errors.sum(2, keepdim=True).round()
    # The taps that were nearest to rounding the other way do so.
    ranks = (errors * missing.sign()).argsort(2, descending=True).argsort(2)
    levels = kernels.round() + missing.sign() * (ranks < missing.abs())
    return levels.clamp(-checkpoint.SEVEN_BITS, checkpoint.SEVEN_BITS).view_as(weight) * scales


def _example_tiles(path: Path) -> list[dict[str, np.ndarray]]:
    """What a detail stage is given for the example photos."""
    forward, seen = TorchRunner("cpu").load_detail(path), []

    def record(tiles: np.ndarray, coarse: np.ndarray) -> np.ndarray:
        seen.append({"tiles": tiles[:4], "coarse": coarse[:4]})
        return forward(tiles, coarse)

    predictor = se2net.load(device="cpu")
    predictor.detail = DetailStage(record)
    for photo in sorted(EXAMPLES.glob("*.jpg")):
        predictor.predict(photo)
    return seen


class _Feeds(CalibrationDataReader):
    def __init__(self, feeds: Iterable[dict[str, np.ndarray]]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def _quantised(
    file: Path, feeds: Iterable[dict[str, np.ndarray]], types: list[str], **options: object
) -> onnx.ModelProto:
    """Put the nodes of those types in int8. `feeds` are inputs that show their activations' ranges."""
    quantize_static(
        file, file, _Feeds(feeds), op_types_to_quantize=types, activation_type=QuantType.QUInt8, **INT8, **options
    )
    return onnx.load(file)
