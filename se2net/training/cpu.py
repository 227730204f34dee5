"""Layers that are slow to train with PyTorch's CPU kernels: half of a `mobile` step, and most of a `resnet50` one."""

from typing import Any

import torch
from torch import Tensor, nn

from se2net.model import Network
from se2net.training import winograd


class _PReLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, slope: Tensor) -> Tensor:
        ctx.save_for_backward(x, slope)
        return nn.functional.leaky_relu(x, slope.item())

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor]:
        (grad,), (x, slope) = grads, ctx.saved_tensors
        to_slope = x.clamp(max=0).mul_(grad).sum()[None].to(slope)
        return torch.ops.aten.leaky_relu_backward(grad, x, slope.item(), False), to_slope


class VectorPReLU(nn.PReLU):
    """PReLU's own backward pass is not vectorised."""

    def forward(self, input: Tensor) -> Tensor:
        return _PReLU.apply(input, self.weight) if self.training else super().forward(input)


class FloatDepthwise(nn.Conv2d):
    """In bfloat16, the gradient of a strided or 5×5 depthwise convolution takes up to 20 times as long."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.to(self.weight.dtype)).to(input.dtype)


class WinogradConv(nn.Conv2d):
    """Always in float32, since the tiles' interpolation would magnify bfloat16's rounding."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            kernels = winograd.transform_kernels(self.weight)
            return winograd.convolve(input.float(), kernels, self.kernel_size[0], self.bias).to(input.dtype)


def use_quick_kernels(network: Network) -> None:
    """Swap in the layers above. The weights, their names and the mathematics stay as they are."""
    for name, module in list(network.named_modules()):
        quick: nn.Module
        if isinstance(module, nn.PReLU):
            quick = VectorPReLU()
        elif isinstance(module, nn.Conv2d) and name.startswith("branches.") and winograd.suits(module):
            quick = _conv_like(WinogradConv, module)
        elif type(module) is nn.Conv2d and module.groups > 1 and (module.stride[0] > 1 or module.kernel_size[0] > 3):
            quick = _conv_like(FloatDepthwise, module)
        else:
            continue
        for weight_name, weight in module.named_parameters():
            setattr(quick, weight_name, weight)
        network.set_submodule(name, quick.train(module.training))


def _conv_like(kind: type[nn.Conv2d], conv: Any) -> nn.Conv2d:
    shape = conv.in_channels, conv.out_channels, conv.kernel_size, conv.stride, conv.padding, conv.dilation
    return kind(*shape, groups=conv.groups, bias=conv.bias is not None, device="meta")
