"""Two layers whose gradients are slow in PyTorch's CPU kernels. Together they take half of a `mobile` step."""

from typing import Any

import torch
from torch import Tensor, nn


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


def use_quick_kernels(network: nn.Module) -> None:
    """The weights, their names and the mathematics stay as they are."""
    for module in network.modules():
        if type(module) is nn.PReLU:
            module.__class__ = VectorPReLU
        elif type(module) is nn.Conv2d and module.groups > 1 and (module.stride[0] > 1 or module.kernel_size[0] > 3):
            module.__class__ = FloatDepthwise
