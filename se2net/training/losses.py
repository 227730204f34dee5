"""The losses. The paper's and the shipped models' both supervise every stage and the fusion."""

import math
from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

Maps = Mapping[str, Tensor]  # by branch: logits (N, T + 1, H, W), or labels (N, 1, H, W) in 0..1


def gaussian_kernel(rho: int, sigma: float) -> Tensor:
    """Eq. 7, as a (2ρ + 1, 2ρ + 1) tensor."""
    offsets = torch.arange(-rho, rho + 1.0)
    squared = offsets[:, None] ** 2 + offsets**2
    return torch.exp(-squared / (2 * sigma**2)) * (squared <= rho**2) / (math.sqrt(2) * math.pi * sigma)


def weighted_l2(maps: Tensor, label: Tensor, rho: int, sigma: float) -> Tensor:
    """Eq. 5 and 6, as a mean over pixels. Σ K·(p − y)² expands to p²·(K∗1) − 2p·(K∗y) + K∗y²."""
    kernel = gaussian_kernel(rho, sigma).to(label).expand(3, 1, -1, -1)
    powers = torch.cat([torch.ones_like(label), label, label**2], 1)
    ones, first, second = F.conv2d(powers, kernel, padding=rho, groups=3).split(1, 1)
    return (maps**2 * ones - 2 * maps * first + second).mean()


def paper_loss(logits: Maps, labels: Maps, rho: int, sigma: float) -> Tensor:
    """Eq. 8."""
    branches = [name for name in labels if name in logits]
    return torch.stack([weighted_l2(logits[name].sigmoid(), labels[name], rho, sigma) for name in branches]).sum()


def bce_iou(logits: Tensor, label: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy plus one minus soft IoU, each weighted by pixel."""
    # Flat, since a one-channel label may pass for channels-last and so put every product on a slow path.
    x, y, w = logits.flatten(2), label.flatten(1)[:, None], weight.flatten(1)[:, None]
    # binary_cross_entropy_with_logits, without its log1p, which is slow on a CPU.
    size = x.abs()
    bce = ((0.5 * size - size.sigmoid().log()) * w + x * ((0.5 - y) * w)).sum(2) / w.sum(2)
    p = x.sigmoid()
    both, total = (p * (y * w)).sum(2), (p * w).sum(2) + (y * w).sum(2)
    return (bce + 1 - (both + 1) / (total - both + 1)).mean()


def structure_loss(logits: Maps, labels: Maps) -> Tensor:
    """BCE + IoU. A region pixel counts up to six times where it differs from its 28 px neighbourhood."""
    region = labels["region"]
    cells = F.avg_pool2d(F.avg_pool2d(region, 4), 7, 1, 3, count_include_pad=False)
    local = F.interpolate(cells, region.shape[-2:], mode="bilinear")
    loss = bce_iou(logits["region"], region, 1 + 5 * (local - region).abs())
    if "edge" in logits:
        loss = loss + 0.5 * bce_iou(logits["edge"], labels["edge"], torch.ones_like(region))
    return loss


def with_found(region: Tensor, found: Tensor) -> Tensor:
    """Add what a model finds to a region label. Both are (N, 1, H, W) in 0..1.

    DUTS often marks only a part of what people would cut out, such as the pot without its plant. Training on that
    again would unlearn the rest. Near the label's outline, only what lies deep in the found area is added, so that
    the outline does not grow.
    """
    near = F.max_pool2d(region, 7, 1, 3) > 0.5
    deep = -F.max_pool2d(-found, 7, 1, 3)
    return torch.maximum(region, torch.where(near, deep, found))


def matting_loss(logits: Tensor, alpha: Tensor, weight: Tensor) -> Tensor:
    """The detail stage's: cross-entropy, L1, and L1 of the gradients. L1 keeps alpha from going grey in doubt."""
    error = (logits.sigmoid() - alpha) * weight
    bce = (F.softplus(logits) - logits * alpha) * weight
    gradients = error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean()
    return bce.mean() + 4 * error.abs().mean() + 2 * gradients
