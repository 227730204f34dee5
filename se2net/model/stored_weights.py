"""An ONNX model that takes its large weights from a checkpoint's int8 tensors, and so needs no copy of its own.

Exporting folds batch norms into weights, transposes some and may quantise them. Each result is still a stored tensor
times one factor for each output channel. So they are matched by value, and nothing here knows a network's layout.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

from se2net.model.checkpoint import INT8_ABOVE


def use_stored_weights(model: onnx.ModelProto, checkpoint: Path, embed: bool) -> None:
    """Change `model` so that it computes its weights, once as it loads, from the checkpoint's.

    With `embed` it holds those int8 tensors itself. Without, it reads them from the checkpoint beside it.
    """
    stored = {name: levels for name, levels in load_file(checkpoint).items() if levels.dtype == np.int8}
    offsets, graph, nodes = _offsets(checkpoint), model.graph, list[onnx.NodeProto]()
    for tensor in [tensor for tensor in graph.initializer if np.prod(tensor.dims) > INT8_ABOVE]:
        weight = numpy_helper.to_array(tensor)
        if not (match := next(_matches(weight, stored), None)):
            continue
        name, factors, transposed = match
        target, levels = tensor.name, numpy_helper.from_array(stored.pop(name), f"{name}.levels")
        if not embed:
            onnx.external_data_helper.set_external_data(levels, checkpoint.name, offsets[name], len(levels.raw_data))
            levels.ClearField("raw_data")
        tensor.CopyFrom(levels)
        value = levels.name
        if factors is not None:
            graph.initializer.append(numpy_helper.from_array(factors, f"{name}.factors"))
            nodes.append(helper.make_node("Cast", [value], [f"{name}.float"], to=onnx.TensorProto.FLOAT))
            nodes.append(helper.make_node("Mul", [f"{name}.float", f"{name}.factors"], [value := f"{name}.scaled"]))
        nodes.append(helper.make_node("Transpose" if transposed else "Identity", [value], [target]))
    nodes += graph.node
    del graph.node[:]
    graph.node.extend(nodes)


def _matches(weight: np.ndarray, stored: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray | None, bool]]:
    """The stored tensors that give `weight`: each one's name, factors (none for int8), and whether it is transposed."""
    for transposed in (False, True)[: 1 + (weight.ndim == 2)]:
        values = weight.T if transposed else weight
        for name, levels in stored.items():
            if levels.shape != values.shape:
                continue
            if values.dtype == np.int8:
                if np.array_equal(values, levels):
                    yield name, None, transposed
            elif _factors(values[:2], levels[:2]) is not None and (factors := _factors(values, levels)) is not None:
                yield name, factors, transposed


def _factors(values: np.ndarray, levels: np.ndarray) -> np.ndarray | None:
    axes, floats = tuple(range(1, levels.ndim)), levels.astype(np.float64)
    factors = (values * floats).sum(axes, keepdims=True) / (floats**2).sum(axes, keepdims=True).clip(min=1)
    return factors.astype(np.float32) if np.allclose(floats * factors, values, rtol=1e-4, atol=1e-12) else None


def _offsets(checkpoint: Path) -> dict[str, int]:
    """Where each tensor starts in a safetensors file, which begins with its JSON header's length."""
    with checkpoint.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(length))
    return {name: 8 + length + entry["data_offsets"][0] for name, entry in header.items() if name != "__metadata__"}
