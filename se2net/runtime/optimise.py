"""A trained network, rebuilt to run quickly. There is one way for each kind of device."""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from se2net.model import DetailNet, SE2Net
from se2net.runtime import winograd
from se2net.runtime.int8 import Int8Conv, Int8Linear, cpu_has
from se2net.runtime.int8_detail import quantise_detail

M = TypeVar("M", bound=nn.Module)

# Our block and timm's in which a batch norm runs straight after the convolution that is declared before it.
CONV_THEN_NORM = (
    *("ConvNormAct", "ConvNormReLU", "JoiningConv"),
    *("BasicBlock", "Bottleneck", "InvertedResidual", "DepthwiseSeparableConv", "ConvBnAct"),
)


def runs_int8(device: torch.device) -> bool:
    return device.type == "cpu" and cpu_has("avx2")


def optimise_for_inference(network: SE2Net, device: torch.device) -> SE2Net:
    """Fold batch norms and go channels last; on a CPU, also use Winograd convolutions, and int8 in a ViT.

    It changes `network` itself, which cannot be trained or saved afterwards.
    """
    network.cpu().eval().requires_grad_(False)
    for module in list(network.modules()):
        if type(module).__name__ in CONV_THEN_NORM:
            _fold_batch_norms(module)
    _swap(network, nn.PReLU, lambda prelu: nn.LeakyReLU(prelu.weight.item(), inplace=True))
    if device.type == "cpu":
        _swap(network.branches, nn.Conv2d, lambda conv: WinogradConv(conv) if winograd.suits(conv) else conv)
    if network.config.is_vit and runs_int8(device):
        _swap(network.features.backbone.blocks, nn.Linear, Int8Linear)
        _swap(network.branches, nn.Conv2d, lambda conv: Int8Conv(conv) if conv.kernel_size[0] > 1 else conv)
    return network.to(memory_format=torch.channels_last).to(device)  # type: ignore[call-overload]


def optimise_detail(network: DetailNet, device: torch.device) -> DetailNet:
    """Fold batch norms and go channels last, and use int8 where that is quick. It changes `network` itself."""
    network.cpu().eval().requires_grad_(False)
    for module in list(network.modules()):
        if type(module).__name__ in CONV_THEN_NORM or type(module) is nn.Sequential:
            _fold_batch_norms(module)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return quantise_detail(network) if runs_int8(device) else network.to(device)


class WinogradConv(nn.Module):
    """A stage's convolution with its kernels transformed once, which makes them up to six times as large."""

    kernels: Tensor
    bias: Tensor

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.kernel = conv.kernel_size[0]
        self.register_buffer("kernels", winograd.transform_kernels(conv.weight.detach()))
        self.register_buffer("bias", conv.bias)

    def forward(self, x: Tensor) -> Tensor:
        return winograd.convolve(x, self.kernels, self.kernel, self.bias)


def _fold_batch_norms(block: nn.Module) -> None:
    for (conv_name, conv), (norm_name, norm) in pairwise(list(block.named_children())):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            setattr(block, conv_name, fuse_conv_bn_eval(conv, norm))
            setattr(block, norm_name, getattr(norm, "act", nn.Identity()))  # timm's norms hold their activation


def _swap(root: nn.Module, kind: type[M], replacement: Callable[[M], nn.Module]) -> None:
    for name, module in list(root.named_modules()):
        if isinstance(module, kind):
            root.set_submodule(name, replacement(module))
