"""The multi-stage siamese network: two branches of T stages, and a fusion network for each."""

import timm
import torch
import torch.nn.functional as F
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from se2net.config import STRIDE, Config
from se2net.errors import SE2NetError
from se2net.model.features import PyramidFeatures, TransformerFeatures
from se2net.model.layers import ConvNormAct, resize


def first_stage(config: Config, features: int) -> nn.Sequential:
    """Table 1, t = 1, on that many channels of features."""
    width = config.first_width
    return nn.Sequential(
        ConvNormAct(features, width, 3),
        ConvNormAct(width, width, 3),
        ConvNormAct(width, width, 3),
        ConvNormAct(width, config.first_hidden, 1),
        nn.Conv2d(config.first_hidden, config.subpixel**2, 1),
    )


def later_stage(config: Config, features: int) -> nn.Sequential:
    """Table 1, t > 1: it also sees the previous stage's maps from both branches (Eq. 1, 2)."""
    width, kernel, cells = config.later_width, config.later_kernel, config.subpixel**2
    return nn.Sequential(
        ConvNormAct(features + cells * len(config.branches), width, kernel),
        *(ConvNormAct(width, width, kernel) for _ in range(3)),
        ConvNormAct(width, width, 1),
        nn.Conv2d(width, cells, 1),
    )


def fusion(config: Config) -> nn.Sequential:
    """Figure 3: one map from the maps of all stages (Eq. 3, 4)."""
    width = config.fusion_width
    return nn.Sequential(
        nn.Conv2d(config.stages, width, 3, padding=1),
        nn.PReLU(),
        nn.Conv2d(width, width, 1),
        nn.PReLU(),
        nn.Conv2d(width, 1, 1),
    )


class SE2Net(nn.Module):
    """`pretrained` downloads the backbone's weights, which only training needs."""

    mean: Tensor
    std: Tensor

    def __init__(self, config: Config, pretrained: bool = False) -> None:
        super().__init__()
        if not timm.is_model(config.backbone):
            raise SE2NetError(f"backbone {config.backbone!r} is not a timm model")
        self.config = config
        self.features = (TransformerFeatures if config.is_vit else PyramidFeatures)(config, pretrained)
        self.branches = nn.ModuleDict()
        self.fusions = nn.ModuleDict()
        for name in config.branches:
            features = config.feature_width * (2 if name == "region" and config.region_reads_low else 1)
            later = (later_stage(config, features) for _ in range(config.stages - 1))
            self.branches[name] = nn.ModuleList([first_stage(config, features), *later])
            self.fusions[name] = fusion(config)
        self.kinds = nn.Conv2d(self.features.deep_width, 2, 1) if config.kinds else None
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN, device="cpu").view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(IMAGENET_DEFAULT_STD, device="cpu").view(3, 1, 1), persistent=False)

    def forward(self, rgb: Tensor) -> dict[str, Tensor]:
        """(N, 3, H, W) in 0..1 to each branch's float32 logits, (N, T + 1, H, W).

        Channel t is stage t, and channel 0 is the fusion, as the paper numbers them.
        A model with the kind map adds "kinds": (N, 2, h, w) logits of fine and of see-through, on a coarse grid.
        """
        height, width = rgb.shape[-2:]
        low, high, deep = self.features((rgb - self.mean) / self.std, (height // STRIDE, width // STRIDE))
        features = {"edge": low, "region": torch.cat([low, high], 1) if self.config.region_reads_low else high}
        logits: dict[str, list[Tensor]] = {name: [] for name in self.branches}
        for t in range(self.config.stages):
            previous = [maps[-1].sigmoid() for maps in logits.values() if maps]
            for name, maps in logits.items():
                stage = self.branches[name].get_submodule(str(t))
                maps.append(stage(torch.cat([features[name], *previous], 1)))
        output = {}
        for name, maps in logits.items():
            stages = F.pixel_shuffle(torch.cat(maps, 1), self.config.subpixel)
            fused = self.fusions[name](stages)
            output[name] = resize(torch.cat([fused, stages], 1).float().contiguous(), (height, width))
        if self.kinds:
            output["kinds"] = self.kinds(deep).float()
        return output
