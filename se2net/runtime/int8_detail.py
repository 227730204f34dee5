"""The detail stage in int8. Memory costs it as much time as products do, so activations stay uint8 between layers."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from se2net.model import DetailNet
from se2net.runtime.int8 import FLOAT, Int8Conv, Quantiser

# A code's range, as a multiple of the test chart's activations. Larger values saturate.
BACKBONE_HEADROOM = 0.7  # no photo has the chart's contrast, and faint outlines need fine steps
HEADROOM = 1.4

Codes = Mapping[nn.Module, Quantiser]  # of each convolution's input


def quantise_detail(network: DetailNet) -> DetailNet:
    """Swap the layers of a network whose batch norms are folded. It changes `network` itself."""
    backbone: Any = network.backbone
    stem, (_, (first, second)), third = backbone
    codes = _calibrate(network)
    # A tensor has one code, whichever layers read it.
    code2, code4, code8 = codes[first.conv1], codes[third.conv1], codes[_convs(network.in8)[0]]
    codes[_convs(network.in4)[0]] = code4

    backbone[0] = _chain(_convs(stem), codes, code2)
    backbone[1] = nn.Sequential(_MaxPool(), _Block(first, codes, codes[second.conv1]), _Block(second, codes, code4))
    backbone[2] = _Block(third, codes, code8)
    for name, child in list(network.named_children()):
        if name == "in2":
            setattr(network, name, _Joined(_convs(child)[0], first.conv1.in_channels, code2))
        elif name not in ("backbone", "by_kind"):
            setattr(network, name, _chain(_convs(child), codes, last_relu=name != "up2"))
    return network


def _calibrate(network: DetailNet) -> dict[nn.Module, Quantiser]:
    """Find each convolution's input range on a test chart: noise of full contrast, at several scales."""
    random = torch.Generator().manual_seed(0)
    noise = [torch.rand(1, 4, side, side, generator=random, device="cpu").round() for side in (4, 12, 24, 48)]
    chart = torch.cat([F.interpolate(squares, (96, 96)) for squares in noise])
    stem, *backbone = _convs(network.backbone)
    codes = {}

    def record(conv: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        headroom = 1 if conv is stem else BACKBONE_HEADROOM if conv in backbone else HEADROOM
        codes[conv] = Quantiser.fitting(inputs[0], headroom)

    for conv in _convs(network):
        conv.register_forward_pre_hook(record)
    kinds = F.one_hot(torch.arange(96) // 32)[:, 1:].T.float()[None, :, None].expand(len(chart), 2, 96, 96)  # in bands
    network(chart[:, :3], chart[:1, 3:].expand(len(chart), -1, -1, -1) * 16 - 8, kinds)
    return codes


def _convs(module: nn.Module) -> list[nn.Conv2d]:
    return [child for child in module.modules() if isinstance(child, nn.Conv2d)]


def _chain(convs: Sequence[nn.Conv2d], codes: Codes, target: Quantiser = FLOAT, last_relu: bool = True) -> nn.Module:
    """Convolutions and their ReLUs, in a row."""
    inner = (Int8Conv(conv, codes[conv], codes[after], relu=True) for conv, after in pairwise(convs))
    return nn.Sequential(*inner, Int8Conv(convs[-1], codes[convs[-1]], target, last_relu))


class _Block(nn.Module):
    """timm's BasicBlock. Without a projection on its shortcut, it overwrites its input."""

    def __init__(self, block: Any, codes: Codes, target: Quantiser) -> None:
        super().__init__()
        source, inner = codes[block.conv1], codes[block.conv2]
        self.conv1 = Int8Conv(block.conv1, source, inner, relu=True)
        self.conv2 = Int8Conv(block.conv2, inner, target, relu=True)
        self.shortcut: nn.Module = nn.Identity()
        self.shortcut_code = source
        if block.downsample:
            self.shortcut_code = Quantiser(2 * target.scale, 128)  # as far under zero as the output reaches over it
            self.shortcut = Int8Conv(block.downsample[0], source, self.shortcut_code)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv2(self.conv1(x), self.shortcut(x), self.shortcut_code)


class _Joined(nn.Module):
    """A convolution and ReLU over float32 planes and uint8 features, as a sum of two, which saves joining them."""

    def __init__(self, conv: nn.Conv2d, channels: int, code: Quantiser) -> None:
        super().__init__()
        self.plane_weight = conv.weight[:, :-channels].contiguous(memory_format=torch.channels_last)
        rest = deepcopy(conv)
        rest.weight = nn.Parameter(conv.weight[:, -channels:], requires_grad=False)
        self.features = Int8Conv(rest, code, relu=True)

    def forward(self, planes: Tensor, features: Tensor) -> Tensor:
        return self.features(features, F.conv2d(planes, self.plane_weight))


class _MaxPool(nn.Module):
    """3×3 with a stride of 2, for even sides. PyTorch's own refuses channels-last uint8."""

    def forward(self, x: Tensor) -> Tensor:
        rows = torch.maximum(x[:, :, ::2], x[:, :, 1::2])
        rows[:, :, 1:].clamp_(min=x[:, :, 1:-1:2])
        pooled = torch.maximum(rows[..., ::2], rows[..., 1::2])
        pooled[..., 1:].clamp_(min=rows[..., 1:-1:2])
        return pooled
