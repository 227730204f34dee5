"""The two operations that every part of the network uses."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class ConvNormAct(nn.Sequential):
    """Conv, BN and PReLU: two rows of Table 1."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        super().__init__(conv, nn.BatchNorm2d(outputs), nn.PReLU())


def resize(x: Tensor, size: Sequence[int]) -> Tensor:
    """(N, C, h, w) to (N, C, *size): averaged when it shrinks, bilinear when it grows."""
    height, width = size
    if x.shape[-2:] == (height, width):
        return x
    with torch.autocast(x.device.type, enabled=False):  # autocast would widen these to float32
        if x.shape[-1] > width:
            return F.adaptive_avg_pool2d(x, (height, width))
        return F.interpolate(x, (height, width), mode="bilinear")
