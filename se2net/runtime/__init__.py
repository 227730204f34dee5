"""How a network runs on a device."""

import torch

from se2net.errors import SE2NetError
from se2net.runtime.cuda import CudaRunner
from se2net.runtime.runner import AcceleratorRunner, Runner


def pick_runner(device: str | torch.device | None = None) -> Runner:
    """The runner for a device that is present. With no name: CUDA, else Apple's MPS, else the CPU."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [kind for kind, found in present.items() if found]
    kind, _, index = str(device or usable[0]).partition(":")
    if kind not in usable or (index and index not in map(str, range(max(torch.cuda.device_count(), 1)))):
        raise SE2NetError(f"device {str(device)!r} is not available: this computer has {', '.join(usable)}")
    runners = {"cuda": CudaRunner, "mps": AcceleratorRunner, "cpu": Runner}
    return runners[kind](torch.device(device or kind))
