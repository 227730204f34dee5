"""The detail stage: a photo and its coarse region map in, alpha at the photo's own resolution out.

It is ours, not the paper's. It is a small U-Net that compares each pixel with the sure object and the sure
background near it, in colour and in the features of a ResNet18's first layers. The kind map tells it
whether a place is solid, hair or see-through, so that it can clear a wheel's gaps and leave a bowl whole.
"""

import timm
import torch
import torch.nn.functional as F
from timm.data.constants import IMAGENET_DEFAULT_MEAN
from torch import Tensor, nn

from se2net.config import DetailConfig

SURE_LOGIT = 4  # past this, the coarse map's pixels are samples of their side
MAX_LOGIT = 8


class ConvNormReLU(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> None:
        conv = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, bias=False)
        super().__init__(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class JoiningConv(ConvNormReLU):
    """Takes its input channels in two parts."""

    def forward(self, first: Tensor, second: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(torch.cat([first, second], 1))


class ByKind(nn.Module):
    """Scales and shifts each channel by how solid and how see-through a place is (FiLM, Perez et al., AAAI 2018)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.zeros(2, width))
        self.shift = nn.Parameter(torch.zeros(2, width))

    def forward(self, x: Tensor, kinds: Tensor) -> Tensor:
        """`kinds` is (N, 2, H, W) at the size of x: hair and see-through."""
        hair, see_through = kinds.to(x.dtype).unbind(1)
        shares = torch.stack([1 - hair - see_through, see_through], -1)  # (N, H, W, 2)
        scale, shift = ((shares @ weights.to(x.dtype)).permute(0, 3, 1, 2) for weights in (self.scale, self.shift))
        return torch.addcmul(shift + x, scale, x)


class DetailNet(nn.Module):
    """A number in a name is a stride. `pretrained` downloads the backbone's weights, which only training needs."""

    mean: Tensor

    def __init__(self, config: DetailConfig, pretrained: bool = False) -> None:
        super().__init__()
        self.config = config
        resnet = timm.create_model("resnet18.a1_in1k", pretrained=pretrained).get_submodule
        stem = nn.Sequential(resnet("conv1"), resnet("bn1"), resnet("act1"))
        self.backbone = nn.ModuleList([stem, nn.Sequential(resnet("maxpool"), resnet("layer1")), resnet("layer2.0")])
        self.in2 = JoiningConv(44 + 64, 32, 1)
        self.in4 = ConvNormReLU(64, 24, 1)
        self.in8 = ConvNormReLU(128, 32, 1)
        self.down4 = ConvNormReLU(32, 40, stride=2)
        self.mix4 = nn.Sequential(ConvNormReLU(40 + 3 * 24, 48, 1), ConvNormReLU(48, 48))
        self.down8 = ConvNormReLU(48, 64, stride=2)
        self.mix8 = nn.Sequential(ConvNormReLU(64 + 3 * 32, 80, 1), ConvNormReLU(80, 80))
        self.deep = nn.Sequential(
            ConvNormReLU(80, 96, stride=2), ConvNormReLU(96, 96), ConvNormReLU(96, 80, dilation=2)
        )
        self.up8 = nn.Sequential(ConvNormReLU(80, 80), ConvNormReLU(80, 48, 1))
        self.up4 = nn.Sequential(ConvNormReLU(48, 48), ConvNormReLU(48, 32, 1))
        head = nn.Conv2d(32, 4, 3, padding=1)
        nn.init.zeros_(head.weight)  # so that training starts from the coarse map
        self.up2 = nn.Sequential(ConvNormReLU(32, 32), head)
        self.by_kind = nn.ModuleList(map(ByKind, (32, 48, 80, 48, 32) if config.kinds else ()))
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN, device="cpu").view(3, 1, 1), persistent=False)

    def forward(self, rgb: Tensor, coarse: Tensor, kinds: Tensor) -> Tensor:
        """Give (N, 1, H, W) float32 logits of alpha.

        `rgb` is (N, 3, H, W) in 0..1, `coarse` is (N, 1, H, W) logits, and `kinds` is (N, 2, H, W): the shares of hair
        and of see-through, in 0..1.
        """

        def told(x: Tensor, layer: int, stride: int) -> Tensor:
            return self.by_kind[layer](x, kinds[..., ::stride, ::stride]) if self.config.kinds else x

        x = (rgb.contiguous() - self.mean) / 0.226
        coarse = coarse.clamp(-MAX_LOGIT, MAX_LOGIT)
        features2 = self.backbone[0](x.contiguous(memory_format=torch.channels_last))
        features4 = self.backbone[1](features2)
        features8 = self.backbone[2](features4)
        in4, in8 = self.in4(features4), self.in8(features8)

        pixels, logits = _subpixels(x), _subpixels(coarse)  # (N, 3 or 1, 4, H/2, W/2)
        mean_logit = logits.mean(2)
        sure2 = torch.cat([mean_logit - SURE_LOGIT, -mean_logit - SURE_LOGIT], 1).sigmoid()  # object, background
        planes = _colour_planes(pixels, logits, sure2).to(in4.dtype, memory_format=torch.channels_last)
        sure4 = F.avg_pool2d(sure2, 2).to(in4.dtype)
        sure8 = F.avg_pool2d(sure4, 2)

        down2 = told(self.in2(planes, features2), 0, 2)
        down4 = told(self.mix4(torch.cat([self.down4(down2), *_beside_each_side(in4, sure4, 4)], 1)), 1, 4)
        down8 = told(self.mix8(torch.cat([self.down8(down4), *_beside_each_side(in8, sure8, 2)], 1)), 2, 8)
        up8 = told(self.up8(down8 + _grow(self.deep(down8), down8)), 3, 8)
        up4 = told(self.up4(down4 + _grow(up8, down4)), 4, 4)
        up2 = self.up2(down2 + _grow(up4, down2))
        return 4 * F.pixel_shuffle(up2.float().contiguous(), 2) + 0.5 * coarse


def _subpixels(x: Tensor) -> Tensor:
    """(N, C, H, W) to (N, C, 4, H/2, W/2)."""
    return torch.stack([x[..., row::2, column::2] for row in (0, 1) for column in (0, 1)], 2)


def _colour_planes(pixels: Tensor, logits: Tensor, sure: Tensor) -> Tensor:
    """44 planes: colours, logits, the colours less each side's, and alpha if a pixel were a mix of the two sides."""
    colours = pixels.mean(2)
    front, back = (_nearby_mean(colours, weight, 4)[:, :, None] for weight in sure.split(1, 1))
    step, from_back = front - back, pixels - back
    mix = (from_back * step).sum(1, keepdim=True) / ((step * step).sum(1, keepdim=True) + 0.1)
    return torch.cat([pixels, logits / 4, pixels - front, from_back, 2 * mix.clamp(-0.5, 1.5) - 1], 1).flatten(1, 2)


def _beside_each_side(features: Tensor, sure: Tensor, cell: int) -> list[Tensor]:
    """The features, and their distances from those of the object and of the background nearby."""
    return [features, *((features - _nearby_mean(features, weight, cell)).abs() for weight in sure.split(1, 1))]


def _nearby_mean(x: Tensor, weight: Tensor, cell: int) -> Tensor:
    """The weighted mean of x around each pixel, found in cells of `cell` pixels, from as near as there is weight."""
    sums = torch.cat([F.avg_pool2d(x * weight, cell), F.avg_pool2d(weight, cell)], 1)
    near = F.avg_pool2d(sums.contiguous(memory_format=torch.channels_last), 3, 1, 1)
    sums = near + 0.05 * F.avg_pool2d(F.avg_pool2d(near, 5, 1, 2), 5, 1, 2)
    mean = sums[:, :-1] / (sums[:, -1:] + 1e-6)
    return _grow(mean.contiguous() if x.is_contiguous() else mean, x)


def _grow(x: Tensor, like: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):  # autocast would widen it to float32
        return F.interpolate(x, like.shape[-2:], mode="bilinear")
