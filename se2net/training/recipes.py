"""What to train and how: the paper's recipe, and those of the shipped models."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

from se2net.errors import SE2NetError
from se2net.model import Config, DetailConfig


@dataclass(frozen=True)
class Recipe:
    config: Config | DetailConfig
    steps: int  # the budget, unless the command line gives one
    batch: int  # over all processes
    head_lr: float
    backbone_lr: float
    layer_decay: float = 1.0  # a ViT block's rate, as a share of the next block's
    pretrained: bool = True  # start from the backbone's published weights
    frozen: str = ""  # a regular expression: backbone modules of these names never change
    backbone_from: float = 0.0  # the backbone's rate is zero for this share of the run
    early_sizes: list[int] = field(default_factory=list)  # smaller, quicker input sides, in turn...
    early_share: float = 0.0  # ...over this share of the run
    paper: bool = False  # section 4.1: SGD, step decay, weighted L2, crops and flips alone
    rho: int = 3  # Eq. 7
    sigma: float = 0.01
    ema_decay: float = 0.0  # checkpoints hold a moving average of the weights over about 1 / (1 - this) steps
    drawn_share: float = 0.0  # of samples: drawn lettering, logos and products
    hard_share: float = 0.0  # of samples: drawn comics, covers, reflections and groups
    close_share: float = 0.0  # of samples: crops that the object fills
    real_photos: int = 2000  # for a detail stage: how many of the training pairs it learns from as they are
    sam: bool = False  # for a detail stage: SAM 2.1 puts the outlines of solid things on their true edge
    fixed_norms: bool = False  # batch norms keep the statistics that they came with
    keeps_found: bool = False  # on real photos, what the --init model finds counts as object, besides the mask
    blend: float = 0.0  # checkpoints hold this share of the --init model's weights, which guards what it knew
    region_offset: float = 0.0  # checkpoints add this to the fused region logits. Below 0, it thins the masks
    needs_init: bool = False  # its rates suit a trained model only

    def __post_init__(self) -> None:
        if min(self.batch, self.steps, self.real_photos) < 1:
            raise SE2NetError("batch, steps and real_photos must be at least 1")
        for name in ("ema_decay", "drawn_share", "hard_share", "close_share", "blend"):
            if not 0 <= getattr(self, name) <= 1:
                raise SE2NetError(f"{name} must lie between 0 and 1")

    def side(self, progress: float) -> int:
        """The input side at a point of the run, 0 to 1."""
        if self.early_sizes and progress < self.early_share:
            size = self.early_sizes[int(progress / self.early_share * len(self.early_sizes))]
            step = self.config.size_step
            return min(max(round(size / step), 1) * step, self.config.size)
        return self.config.size

    def changed(self, settings: Iterable[str]) -> "Recipe":
        """With each "name=value" applied, where the name is a field of the recipe or of its config."""
        own: dict[str, Any] = {}
        config: dict[str, Any] = {}
        known: dict[str, tuple[object, dict[str, Any]]]
        known = {f.name: (type(getattr(self, f.name)), own) for f in fields(self) if f.name != "config"}
        known |= {f.name: (f.type, config) for f in fields(self.config)}
        for setting in settings:
            name, _, text = setting.partition("=")
            if name not in known:
                raise SE2NetError(f"--set {setting}: the settings are {', '.join(known)}")
            kind, changes = known[name]
            try:
                value = text if kind is str else float(text) if kind is float else json.loads(text.lower())
            except ValueError:
                value = None
            if type(value) is not kind:
                raise SE2NetError(f"--set {setting}: {name} takes a value like {_EXAMPLES[kind]}")
            changes[name] = value
        if config.get("edge_branch") is False and getattr(self.config, "edge_branch", False):
            config.setdefault("region_reads_low", True)  # or the network would lose the fine features too
        return replace(self, config=replace(self.config, **config), **own)


_EXAMPLES: dict[object, str] = {int: "3", float: "0.5", bool: "true or false", list: "[128,192]"}

DINOV2 = Config(
    "vit_small_patch14_dinov2.lvd142m",
    size=336,
    feature_width=64,
    first_width=64,
    first_hidden=128,
    later_width=64,
    later_kernel=3,
    fusion_width=16,
    subpixel=4,
)
MOBILE = Config(
    "mobilenetv3_large_100.ra_in1k",
    size=288,
    feature_width=48,
    first_width=32,
    first_hidden=64,
    later_width=32,
    later_kernel=3,
    fusion_width=8,
    subpixel=4,
    context_blocks=2,
)
# This backbone's weights have a deviation of 0.2, so AdamW's usual rate of 1e-4 would hardly move them.
RESNET50 = Config("resnet50.a1_in1k")


def _paper(backbone: str) -> Recipe:
    return Recipe(Config(backbone), steps=6000, batch=10, head_lr=0.01, backbone_lr=0.01, paper=True)


# What the recipes of the shipped models share.
_shipped = partial(Recipe, ema_decay=0.998, drawn_share=0.12, close_share=0.08)
_fine_tuning = partial(Recipe, ema_decay=0.998, needs_init=True)

RECIPES = {
    "paper-vgg16": _paper("vgg16.tv_in1k"),
    "paper-resnet50": _paper(RESNET50.backbone),
    "paper-resnext101": _paper("resnext101_32x8d.tv_in1k"),
    "dinov2": _shipped(DINOV2, steps=10_000, batch=32, head_lr=1e-3, backbone_lr=5e-5, layer_decay=0.85),
    "mobile": _shipped(MOBILE, steps=16_000, batch=64, head_lr=2e-3, backbone_lr=5e-4),
    "resnet50": _shipped(
        RESNET50, steps=12_000, batch=24, head_lr=5e-4, backbone_lr=6e-4, early_sizes=[192, 256], early_share=0.6
    ),
    "dinov2-cpu": _shipped(
        DINOV2,
        steps=3500,
        batch=6,
        head_lr=2e-3,
        backbone_lr=5e-5,
        layer_decay=0.85,
        frozen=r"^(cls_token|pos_embed|patch_embed|blocks\.[0-5])\b",
        early_sizes=[196],
        early_share=0.7,
    ),
    "mobile-cpu": _shipped(
        MOBILE,
        steps=10_000,
        batch=16,
        head_lr=2e-3,
        backbone_lr=4e-4,
        frozen=r"^(conv_stem|bn1|blocks\.[01])\b",
        early_sizes=[160, 160, 192, 224, 256],
        early_share=0.8,
    ),
    "resnet50-cpu": _shipped(
        RESNET50,
        steps=1700,
        batch=8,
        head_lr=5e-4,
        backbone_lr=1.5e-3,
        frozen=r"^(conv1|bn1|layer1)\b",
        backbone_from=0.02,
        early_sizes=[128, 128, 128, 160, 160, 192, 224, 256],
        early_share=0.84,
    ),
    "dinov2-drawn": _fine_tuning(
        DINOV2,
        steps=1000,
        batch=8,
        head_lr=3e-4,
        backbone_lr=2e-5,
        layer_decay=0.9,
        frozen=r"^(cls_token|pos_embed|patch_embed|blocks\.[0-5])\b",
        early_sizes=[224],
        early_share=0.45,
        drawn_share=0.28,
        close_share=0.08,
    ),
    "dinov2-hard": _fine_tuning(
        DINOV2,
        steps=590,
        batch=8,
        head_lr=2e-4,
        backbone_lr=2e-5,
        layer_decay=0.9,
        frozen=r"^(cls_token|pos_embed|patch_embed|blocks\.[0-5])\b",
        early_sizes=[224, 224, 224, 280],
        early_share=1.0,
        drawn_share=0.14,
        hard_share=0.48,
        close_share=0.05,
        fixed_norms=True,
        keeps_found=True,
        blend=0.25,
        region_offset=-0.5,  # keeps_found makes outlines a little fat, which costs fur and rigging
    ),
    "mobile-drawn": _fine_tuning(
        MOBILE,
        steps=2000,
        batch=16,
        head_lr=6e-4,
        backbone_lr=1.5e-4,
        frozen=r"^(conv_stem|bn1|blocks\.[01])\b",
        early_sizes=[224],
        early_share=0.6,
        drawn_share=0.22,
        close_share=0.05,
    ),
    "ablation": Recipe(
        replace(MOBILE, size=160),
        steps=3000,
        batch=16,
        head_lr=2e-3,
        backbone_lr=4e-4,
        frozen=r"^(conv_stem|bn1|blocks\.[01])\b",
        ema_decay=0.998,
    ),
    "finetune": _fine_tuning(
        DINOV2,
        steps=200,
        batch=4,
        head_lr=3e-4,
        backbone_lr=3e-5,
        layer_decay=0.9,
        frozen=r"^(cls_token|pos_embed|patch_embed|conv_stem|conv1|bn1|blocks\.[01])\b",
    ),
    "detail": Recipe(
        DetailConfig(kinds=True),
        sam=True,
        steps=12_000,
        batch=10,
        head_lr=2e-3,
        backbone_lr=0.0,
        frozen=".",
        ema_decay=0.998,
    ),
}
