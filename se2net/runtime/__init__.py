"""How a network runs on a device."""

import platform
import sys
from importlib.util import find_spec
from pathlib import Path

from se2net.errors import SE2NetError
from se2net.extras import require
from se2net.runtime.cpu import CpuRunner
from se2net.runtime.runner import Model, Runner

# What a GPU's driver leaves on Linux (NVIDIA, AMD), in WSL, and on Windows.
DRIVER_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg", "C:/Windows/System32/nvcuda.dll")


def pick_runner(device: object = None) -> Runner:
    """The runner for a device that is present. With no name: CUDA, else Apple's MPS, else the CPU."""
    if str(device) == "cpu" or (device is None and not (find_spec("torch") and _may_have_gpu())):
        return CpuRunner()
    if device is not None:
        require("torch", f"device {str(device)!r}")
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [kind for kind, found in present.items() if found]
    kind, _, index = str(device or usable[0]).partition(":")
    if kind not in usable or (index and index not in map(str, range(max(torch.cuda.device_count(), 1)))):
        raise SE2NetError(f"device {str(device)!r} is not available: this computer has {', '.join(usable)}")
    if kind == "cpu" or not find_spec("timm"):  # torch may be there for another program's sake
        return CpuRunner()
    from se2net.runtime.cuda import CudaRunner
    from se2net.runtime.pytorch import AcceleratorRunner

    return (CudaRunner if kind == "cuda" else AcceleratorRunner)(torch.device(str(device or kind)))


def _may_have_gpu() -> bool:
    """Tell without torch, whose import takes seconds."""
    is_apple_silicon = sys.platform == "darwin" and platform.machine() == "arm64"
    return is_apple_silicon or any(Path(file).exists() for file in DRIVER_FILES)


__all__ = ["CpuRunner", "Model", "Runner", "pick_runner"]
