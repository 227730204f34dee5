"""The trained networks as every runner uses them: uint8 pixels in, and batch norms folded away.

Both classes rebuild the network that they are given, which cannot be trained or saved afterwards.
"""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from se2net.model import DetailNet, SE2Net

# Our blocks and timm's in which a batch norm runs straight after the convolution that is declared before it.
CONV_THEN_NORM = (
    *("ConvNormAct", "ConvNormReLU", "JoiningConv", "Sequential"),
    *("BasicBlock", "Bottleneck", "InvertedResidual", "DepthwiseSeparableConv", "ConvBnAct"),
)


class ModelInference(nn.Module):
    def __init__(self, network: SE2Net) -> None:
        super().__init__()
        self.network = _folded(network)

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        """(N, S, S, 3) uint8, to the network's logits."""
        return self.network(pixels.permute(0, 3, 1, 2) / 255)


class DetailInference(nn.Module):
    def __init__(self, network: DetailNet) -> None:
        super().__init__()
        self.network = _folded(network)

    def forward(self, tiles: Tensor, coarse: Tensor) -> Tensor:
        """(N, H, W, 5) uint8, which is sRGB and then the kind map, and (N, H, W) logits, to finer logits."""
        planes = tiles.permute(0, 3, 1, 2) / 255
        return self.network(planes[:, :3], coarse[:, None], planes[:, 3:])[:, 0]


def _folded(network: nn.Module) -> nn.Module:
    network.cpu().eval().requires_grad_(False)
    for name, module in list(network.named_modules()):
        if type(module).__name__ in CONV_THEN_NORM:
            _fold_batch_norms(module)
        elif isinstance(module, nn.PReLU):  # with one slope, it is the quicker leaky ReLU
            network.set_submodule(name, nn.LeakyReLU(module.weight.item(), inplace=True))
    return network


def _fold_batch_norms(block: nn.Module) -> None:
    for (conv_name, conv), (norm_name, norm) in pairwise(list(block.named_children())):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            setattr(block, conv_name, fuse_conv_bn_eval(conv, norm))
            setattr(block, norm_name, getattr(norm, "act", nn.Identity()))  # timm's norms hold their activation
