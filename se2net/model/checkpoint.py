"""Checkpoint files: one safetensors file that carries its config. docs/formats.md has the layout."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from se2net.errors import SE2NetError
from se2net.files import atomic_write
from se2net.model import Config, DetailConfig, DetailNet, Network, SE2Net, build

FORMAT = "se2net-checkpoint"
DETAIL_FORMAT = "se2net-detail-checkpoint"
VERSIONS = {FORMAT: 3, DETAIL_FORMAT: 2}  # the earlier ones lack fields of the config, which take their defaults
SCALE = ".scale"  # an int8 tensor NAME, times NAME.scale, is the weight
SEVEN_BITS = 64  # the largest level of a weight that a CPU multiplies in int8
NEAR_LEVELS = 0.24  # a mean distance to the nearest level. That of weights which were never rounded is 0.25
INT8_ABOVE = 8_000  # smaller weights save few bytes and are the most sensitive


class Stored(NamedTuple):
    format: str
    version: int
    tensors: dict[str, Tensor]
    fields: dict[str, Any]


def write_tensors(path: Path, kind: str, version: int, tensors: Mapping[str, Tensor], **fields: object) -> None:
    """Write a safetensors file that names its format and version, with each field as JSON."""
    metadata = {"format": kind, "format_version": str(version)} | {k: json.dumps(v) for k, v in fields.items()}
    stored = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    _check_finite(stored, f"{path} was not written")
    atomic_write(path, safetensors.torch.save(stored, metadata))


def read_tensors(path: Path, newest: Mapping[str, int]) -> Stored:
    """Read what `write_tensors` stored. `newest` gives each format that is wanted, with its newest version."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            kind, version = metadata.pop("format", ""), metadata.pop("format_version", "")
            if kind not in newest:
                raise SE2NetError(f"{path}: a safetensors file, but its format is not {' or '.join(newest)}")
            if version not in map(str, range(1, newest[kind] + 1)):
                raise SE2NetError(f"{path}: format version {version}; this SE²Net reads {newest[kind]}, so upgrade it")
            # Copies, since Windows cannot replace a file while a tensor still maps it.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (not a dict)
        fields = {name: json.loads(text) for name, text in metadata.items()}
    except (SafetensorError, json.JSONDecodeError) as error:
        raise SE2NetError(f"{path}: cut off, or not a safetensors file ({error})") from error
    except OSError as error:
        raise SE2NetError(f"{path}: cannot be read ({error})") from error
    _check_finite(tensors, str(path))
    return Stored(kind, int(version), tensors, fields)


def save(network: Network, path: Path, training: Mapping[str, object], int8: bool = False) -> None:
    """Write a checkpoint. `training` records how the weights were made. `int8` quarters the file's size."""
    tensors = {}
    for name, tensor in network.state_dict().items():
        if int8 and name.endswith(".weight") and tensor.ndim > 1 and tensor.numel() > INT8_ABOVE:
            # A ViT's linear layers keep to the 7 bits that a CPU multiplies, so its graph can use them as they are.
            top = SEVEN_BITS if tensor.ndim == 2 and getattr(network.config, "is_vit", False) else 127
            tensors[name], tensors[name + SCALE] = quantised(tensor, top)
        else:
            tensors[name] = tensor
    kind = FORMAT if isinstance(network, SE2Net) else DETAIL_FORMAT
    write_tensors(path, kind, VERSIONS[kind], tensors, config=asdict(network.config), training=training)


def quantised(weight: Tensor, top: int) -> tuple[Tensor, Tensor]:
    """A weight as int8 levels up to `top`, and a scale for each output channel.

    Fine-tuning an int8 checkpoint moves most weights by under half a level, which rounding to the nearest would undo.
    So a weight that is still near its levels is rounded up or down at random, which keeps the change on average.
    """
    weight = weight.detach().cpu()
    scale = weight.abs().amax(tuple(range(1, weight.ndim)), keepdim=True).clamp(min=1e-12) / top
    levels = weight / scale
    if (levels - levels.round()).abs().mean() < NEAR_LEVELS:
        noise = torch.rand(levels.shape, generator=torch.Generator().manual_seed(weight.numel()))
        levels = levels + 0.998 * (noise - 0.5)  # a weight that is on a level stays there
    return levels.round().clamp(-top, top).to(torch.int8), scale


def load_any(path: Path) -> Network:
    """Load a checkpoint of either network, on the CPU and in eval mode. Nothing is downloaded or unpickled."""
    kind, _, tensors, fields = read_tensors(path, VERSIONS)
    try:
        config = Config(**fields["config"]) if kind == FORMAT else DetailConfig(**fields["config"])
        with torch.device("meta"):  # no memory is spent before the file is known to fill it, nor time on random weights
            network = build(config)
    except (KeyError, TypeError, RuntimeError, SE2NetError) as error:
        raise SE2NetError(f"{path}: its config is not valid ({error})") from error
    try:
        for name in [name for name, tensor in tensors.items() if tensor.dtype == torch.int8]:
            tensors[name] = tensors[name] * tensors.pop(name + SCALE)
        tensors = {name: tensor.float() if tensor.is_floating_point() else tensor for name, tensor in tensors.items()}
        network.load_state_dict(tensors, assign=True)
    except (KeyError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:240]
        raise SE2NetError(f"{path}: its tensors do not match its config ({cause})") from error
    if any(buffer.is_meta for buffer in network.buffers()):  # a backbone with buffers that no file holds
        network = build(config)
        network.load_state_dict(tensors)
    return network.eval()


def load(path: Path) -> SE2Net:
    """Load an SE²Net's checkpoint."""
    if not isinstance(network := load_any(path), SE2Net):
        raise SE2NetError(f"{path}: a detail stage, not a model; it goes in --detail-model")
    return network


def load_detail(path: Path) -> DetailNet:
    """Load a detail stage's checkpoint."""
    if not isinstance(network := load_any(path), DetailNet):
        raise SE2NetError(f"{path}: a model, not a detail stage; it goes in --model")
    return network


def training_record(path: Path) -> dict[str, Any]:
    """Read how a checkpoint's weights were made."""
    return read_tensors(path, VERSIONS).fields["training"]


def _check_finite(tensors: Mapping[str, Tensor], subject: str) -> None:
    for name, tensor in tensors.items():
        if tensor.is_floating_point() and not tensor.isfinite().all():
            raise SE2NetError(f"{subject}: {name} holds NaN or infinity, as weights do when training diverges")
