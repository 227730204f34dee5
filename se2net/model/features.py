"""The low-level features L and the high-level features H, from a timm backbone.

Each extractor also gives the deep features that H is made from, at the backbone's own coarse scale.
"""

from typing import Any

import timm
import torch
import torch.nn.functional as F
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from se2net.config import Config
from se2net.errors import SE2NetError
from se2net.model.layers import ConvNormAct, resize


class Context(nn.Module):
    """Self-attention over the coarsest scale, so that a small CNN can weigh one object against another."""

    WIDTH = 128

    def __init__(self, channels: int, blocks: int) -> None:
        super().__init__()
        self.reduce = ConvNormAct(channels, self.WIDTH, 1)
        self.position = nn.Conv2d(self.WIDTH, self.WIDTH, 5, padding=2, groups=self.WIDTH)
        self.blocks = nn.Sequential(*(Block(self.WIDTH, 4, 2.0, init_values=0.1) for _ in range(blocks)))

    def forward(self, x: Tensor) -> Tensor:
        x = self.reduce(x)
        x = x + self.position(x)
        return self.blocks(x.flatten(2).transpose(1, 2)).transpose(1, 2).reshape(x.shape)


class PyramidFeatures(nn.Module):
    """L from a CNN's first three scales, H from the next two."""

    backbone: Any

    def __init__(self, config: Config, pretrained: bool) -> None:
        super().__init__()
        try:
            self.backbone = timm.create_model(
                config.backbone, pretrained=pretrained, features_only=True, out_indices=(0, 1, 2, 3, 4)
            )
            channels = self.backbone.feature_info.channels()
        except (AssertionError, IndexError) as error:  # timm's models report a missing scale in either way
            raise SE2NetError(f"backbone {config.backbone!r} does not have five scales") from error
        self.context: nn.Module = nn.Identity()
        if config.context_blocks:
            self.context = Context(channels[4], config.context_blocks)
            channels[4] = Context.WIDTH
        self.low = ConvNormAct(sum(channels[:3]), config.feature_width, 1)
        self.deep_width = sum(channels[3:])
        self.high = ConvNormAct(self.deep_width, config.feature_width, 1)

    def forward(self, x: Tensor, grid: tuple[int, int]) -> tuple[Tensor, Tensor, Tensor]:
        *fine, middle, coarse = self.backbone(x)
        low = self.low(torch.cat([resize(scale, grid) for scale in fine], 1))
        deep = torch.cat([middle, resize(self.context(coarse), middle.shape[-2:])], 1)
        return low, resize(self.high(deep), grid), deep


class TransformerFeatures(nn.Module):
    """A ViT has one scale: L is a small conv stem plus an early block, H is three later blocks."""

    backbone: Any

    def __init__(self, config: Config, pretrained: bool) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            config.backbone, pretrained=pretrained, img_size=config.size, dynamic_img_size=True
        )
        width, depth = self.backbone.embed_dim, len(self.backbone.blocks)
        self.taps = [depth * quarter // 4 - 1 for quarter in (1, 2, 3, 4)]
        self.stem = nn.Sequential(ConvNormAct(3, 32, 3, 2), ConvNormAct(32, 64, 3, 2), ConvNormAct(64, 64, 3))
        self.early = ConvNormAct(width, 64, 1)
        self.low = ConvNormAct(128, config.feature_width, 1)
        self.deep_width = 3 * width
        self.high = ConvNormAct(self.deep_width, 4 * config.feature_width, 1)  # shuffled to twice the token grid

    def forward(self, x: Tensor, grid: tuple[int, int]) -> tuple[Tensor, Tensor, Tensor]:
        early, *later = self.backbone.forward_intermediates(x, self.taps, norm=True, intermediates_only=True)
        low = self.low(torch.cat([self.stem(x), resize(self.early(early), grid)], 1))
        deep = torch.cat(later, 1)
        high = F.pixel_shuffle(self.high(deep), 2)
        return low, resize(high.contiguous(memory_format=torch.channels_last), grid), deep
