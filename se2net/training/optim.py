"""Which weights learn, and how fast."""

import math
import re
from collections import defaultdict

import torch
from torch import nn

from se2net.model import Network, SE2Net
from se2net.training.recipes import Recipe

WARMUP_STEPS = 100


def freeze(network: Network, pattern: str, fixed_norms: bool = False) -> None:
    """Put the network in training mode, but for the backbone's weights and statistics that match."""
    network.train()
    for module in network.modules():
        if fixed_norms and isinstance(module, nn.BatchNorm2d):
            module.eval()
    if pattern:
        for name, weight in _backbone(network).named_parameters():
            weight.requires_grad_(not re.search(pattern, name))
        for name, module in _backbone(network).named_modules():
            if re.search(pattern, name):
                module.eval()


def make_optimiser(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    decay = 5e-4 if recipe.paper else 0.03
    groups: dict[tuple[float, float, bool], list[tuple[str, nn.Parameter]]] = defaultdict(list)
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            backbone = "backbone" in name.split(".")
            rate = recipe.head_lr
            if backbone:
                rate = recipe.backbone_lr * recipe.layer_decay ** _blocks_after(name, network)
            groups[rate, decay * (weight.ndim > 1), backbone].append((name, weight))
    settings = [
        {"params": weights, "peak": rate, "weight_decay": decay, "backbone": backbone}
        for (rate, decay, backbone), weights in groups.items()
    ]
    return torch.optim.SGD(settings, momentum=0.9) if recipe.paper else torch.optim.AdamW(settings, fused=True)


def set_rates(optimiser: torch.optim.Optimizer, recipe: Recipe, step: int, epoch: int, progress: float) -> None:
    """The paper: a tenth every two epochs. Otherwise: a warm-up, then a cosine down to zero."""
    if recipe.paper:
        share = 0.1 ** (epoch // 2)
    else:
        warm = min(max((step + 1) / WARMUP_STEPS, 10 * progress), 1)
        share = warm * (1 + math.cos(math.pi * progress)) / 2
    for group in optimiser.param_groups:
        waiting = group["backbone"] and progress < recipe.backbone_from
        group["lr"] = 0.0 if waiting else group["peak"] * share


def _backbone(network: Network) -> nn.Module:
    return network.features.backbone if isinstance(network, SE2Net) else network.backbone


def _blocks_after(name: str, network: Network) -> int:
    """How many ViT blocks lie between a backbone weight and the output."""
    if not (isinstance(network, SE2Net) and network.config.is_vit):
        return 0
    part, *rest = name.removeprefix("features.backbone.").split(".")
    if part == "norm":
        return 0
    return len(network.features.backbone.blocks) - (int(rest[0]) + 1 if part == "blocks" else 0)
