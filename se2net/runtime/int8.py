"""Layers that multiply in int8, for x86 CPUs. PyTorch has no public name for these kernels."""

from dataclasses import dataclass

import cv2
import torch
from torch import Tensor, nn


def cpu_has(feature: str) -> bool:
    """An older PyTorch cannot say, and so finds none."""
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get(feature))


@dataclass(frozen=True)
class Quantiser:
    """A tensor's affine code in uint8: value = (level - zero) * scale."""

    scale: float
    zero: int

    @classmethod
    def fitting(cls, x: Tensor, headroom: float = 1) -> "Quantiser":
        """The code that holds all of a channels-last tensor, times `headroom`."""
        low, high = (headroom * float(bound) for bound in x.permute(0, 2, 3, 1).aminmax())
        low, high = min(low, 0), max(high, 1e-12)
        scale = (high - low) / 253
        # With a zero point of 0, oneDNN repacks some weights by a route ten times as slow as the convolution.
        return cls(scale, 1 - int(low // scale))

    def __call__(self, x: Tensor) -> Tensor:
        """Code (N, C, H, W) values. Those over the range saturate, and none may be under it."""
        pixels = x.permute(0, 2, 3, 1)
        rows = pixels.flatten(0, 1).flatten(1).numpy()
        levels = cv2.convertScaleAbs(rows, alpha=1 / self.scale, beta=self.zero)  # one pass, where PyTorch takes three
        return torch.from_numpy(levels).view(pixels.shape).permute(0, 3, 1, 2)


FLOAT = Quantiser(1.0, 0)  # what oneDNN wants to be told of a float32 tensor


class Int8Conv(nn.Module):
    """A convolution, and with `relu` its ReLU.

    It takes float32, or uint8 in the code `source`; with no `source`, it fits one to each input. It gives uint8 in the
    code `target`, or float32.
    """

    def __init__(
        self, conv: nn.Conv2d, source: Quantiser | None = None, target: Quantiser = FLOAT, relu: bool = False
    ) -> None:
        super().__init__()
        weight, scales, zeros = _quantised(conv.weight)
        geometry = (conv.stride, conv.padding, conv.dilation, conv.groups)
        self.weights = (torch.ops.onednn.qconv_prepack(weight, scales, 1.0, 0, *geometry), scales, zeros)
        self.settings = (conv.bias, *geometry, target.scale, target.zero, torch.float32 if target is FLOAT else None)
        self.source, self.activation = source, "relu" if relu else "none"

    def forward(self, x: Tensor, addend: Tensor | None = None, addend_code: Quantiser = FLOAT) -> Tensor:
        """`addend` is added before the ReLU. It has the output's type, and is overwritten."""
        source = self.source or Quantiser.fitting(x)
        inputs = (source(x) if x.is_floating_point() else x, source.scale, source.zero, *self.weights)
        convolve = torch.ops.onednn.qconv2d_pointwise
        if addend is None:
            return convolve(*inputs, *self.settings, self.activation, [], "")
        addition = (addend_code.scale, addend_code.zero, "sum", 1.0)
        return convolve.binary(*inputs, addend, *self.settings, *addition, self.activation, [], "")


class Int8Linear(nn.Module):
    """A linear layer with a scale for each token, since a few of a ViT's tokens are far larger than the rest."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight, scales, zeros = _quantised(linear.weight)
        self.weights = (torch.ops.onednn.qlinear_prepack(weight, None), scales, zeros)
        self.bias = torch.zeros(1) if linear.bias is None else linear.bias

    def forward(self, x: Tensor) -> Tensor:
        scales = torch.maximum(x.amax(-1, keepdim=True), -x.amin(-1, keepdim=True)).clamp_(min=1e-12) / 127
        # Unsigned, since oneDNN has no quick kernel for signed input. The cast rounds down.
        levels = torch.addcmul(torch.tensor(128.5), x, scales.reciprocal()).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, *self.weights, None, FLOAT.scale, FLOAT.zero, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, product, scales, out=product)


def _quantised(weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A layer's weight in int8, and each output channel's scale and zero point."""
    # Without VNNI, products are added in pairs in int16, which holds 2 × 255 × 64 and would saturate on more.
    top = 127 if cpu_has("avx512_vnni") or cpu_has("avx_vnni") else 64
    scales = weight.flatten(1).abs().amax(1).clamp(min=1e-12) / top
    levels = weight / scales.view(-1, *[1] * (weight.ndim - 1))
    rounded = _rounded_kernels(levels.flatten(2)) if weight.ndim == 4 else levels.round()
    zeros = torch.zeros(len(weight), dtype=torch.long)
    return rounded.clamp(-top, top).to(torch.int8).reshape(weight.shape).contiguous(), scales, zeros


def _rounded_kernels(kernels: Tensor) -> Tensor:
    """Round (outputs, inputs, taps) so that each kernel keeps its sum, which is all that a flat picture sees of it.

    The taps that were nearest to going the other way do so. This halves the error on dark objects.
    """
    rounded = kernels.round()
    errors = kernels - rounded
    missing = errors.sum(2, keepdim=True).round()
    ranks = (errors * missing.sign()).argsort(2, descending=True).argsort(2)
    return rounded + missing.sign() * (ranks < missing.abs())
