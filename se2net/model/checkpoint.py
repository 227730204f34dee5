"""Checkpoint files: one safetensors file that carries its config. docs/formats.md has the layout."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from se2net.errors import SE2NetError
from se2net.files import atomic_write
from se2net.model.config import Config
from se2net.model.network import SE2Net

FORMAT = "se2net-checkpoint"
VERSION = 1
SCALE = ".scale"  # an int8 tensor NAME, times NAME.scale, is the weight
INT8_ABOVE = 8_000  # smaller weights save few bytes and are the most sensitive


def write_tensors(path: Path, kind: str, version: int, tensors: Mapping[str, Tensor], **fields: object) -> None:
    """Write a safetensors file that names its format and version, with each field as JSON."""
    metadata = {"format": kind, "format_version": str(version)} | {k: json.dumps(v) for k, v in fields.items()}
    stored = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    atomic_write(path, safetensors.torch.save(stored, metadata))


def read_tensors(path: Path, kind: str, version: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and fields that `write_tensors` stored."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.pop("format", None) != kind:
                raise SE2NetError(f"{path}: a safetensors file, but its format is not {kind}")
            if (found := metadata.pop("format_version", None)) != str(version):
                raise SE2NetError(f"{path}: format version {found}; this SE²Net reads {version}, so upgrade it")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        return tensors, {name: json.loads(text) for name, text in metadata.items()}
    except (SafetensorError, json.JSONDecodeError) as error:
        raise SE2NetError(f"{path}: cut off, or not a safetensors file ({error})") from error
    except OSError as error:
        raise SE2NetError(f"{path}: cannot be read ({error})") from error


def save(network: SE2Net, path: Path, training: Mapping[str, object], int8: bool = False) -> None:
    """`training` records how the weights were made. `int8` makes the file a quarter of the size."""
    tensors = {}
    for name, tensor in network.state_dict().items():
        if int8 and name.endswith(".weight") and tensor.ndim > 1 and tensor.numel() > INT8_ABOVE:
            scale = tensor.abs().amax(tuple(range(1, tensor.ndim)), keepdim=True).clamp(min=1e-12) / 127
            tensors[name], tensors[name + SCALE] = (tensor / scale).round().to(torch.int8), scale
        else:
            tensors[name] = tensor
    write_tensors(path, FORMAT, VERSION, tensors, config=asdict(network.config), training=training)


def load(path: Path) -> SE2Net:
    """The network in a checkpoint, on the CPU and in eval mode. Nothing is downloaded or unpickled."""
    tensors, fields = read_tensors(path, FORMAT, VERSION)
    try:
        network = SE2Net(Config(**fields["config"]))
    except (KeyError, TypeError, SE2NetError) as error:
        raise SE2NetError(f"{path}: its config is not valid ({error})") from error
    try:
        for name in [name for name, tensor in tensors.items() if tensor.dtype == torch.int8]:
            tensors[name] = tensors[name] * tensors.pop(name + SCALE)
        network.load_state_dict(tensors)
    except (KeyError, RuntimeError) as error:
        detail = " ".join(str(error).split())[:240]
        raise SE2NetError(f"{path}: its tensors do not match its config ({detail})") from error
    return network.eval()
