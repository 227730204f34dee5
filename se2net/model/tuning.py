"""A trained network, rebuilt to run quickly. There is one way for each kind of device."""

import copy

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from se2net.model.layers import Unit
from se2net.model.network import SE2Net


class Int8Linear(nn.Module):
    """A linear layer as an int8 product, with one scale for each token and one for each output."""

    weight: Tensor
    scale: Tensor
    bias: Tensor

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight, scale = _quantised(linear.weight.detach())
        self.register_buffer("weight", weight.T)
        self.register_buffer("scale", scale.T)
        self.register_buffer("bias", torch.zeros(1) if linear.bias is None else linear.bias.detach())

    def forward(self, x: Tensor) -> Tensor:
        tokens, scale = _quantised(x.flatten(0, -2))
        product = torch._int_mm(tokens, self.weight).float().mul_(scale)
        return torch.addcmul(self.bias, product, self.scale, out=product).unflatten(0, x.shape[:-1])


def _quantised(rows: Tensor) -> tuple[Tensor, Tensor]:
    scale = rows.abs().amax(1, keepdim=True).clamp_(min=1e-12).div_(127)
    return (rows * scale.reciprocal()).round_().to(torch.int8), scale


def tuned(network: SE2Net, device: torch.device) -> SE2Net:
    """A copy for inference on `device`: batch norm folded, channels last, and int8 or half precision."""
    network = copy.deepcopy(network).cpu().eval().requires_grad_(False)
    for module in list(network.modules()):
        _fold_batch_norm(module)
    # Without AVX-512 VNNI, PyTorch's int8 product is slower than its float32 one.
    if device.type == "cpu" and network.config.is_vit and torch.cpu._is_vnni_supported():
        for module in list(network.features.backbone.blocks.modules()):
            for name, child in module.named_children():
                if isinstance(child, nn.Linear):
                    setattr(module, name, Int8Linear(child))
    return network.to(memory_format=torch.channels_last).to(device)  # type: ignore[call-overload]


def _fold_batch_norm(module: nn.Module) -> None:
    """Fold each batch norm into the convolution that is declared, and so runs, just before it."""
    if not (isinstance(module, Unit) or type(module).__name__ in _CONV_THEN_NORM):
        return
    children = list(module.named_children())
    for (conv_name, conv), (norm_name, norm) in zip(children, children[1:], strict=False):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            setattr(module, conv_name, fuse_conv_bn_eval(conv, norm))
            setattr(module, norm_name, getattr(norm, "act", nn.Identity()))  # timm's norms hold their activation


# timm's blocks of which that is true.
_CONV_THEN_NORM = ("Bottleneck", "InvertedResidual", "DepthwiseSeparableConv", "ConvBnAct")
