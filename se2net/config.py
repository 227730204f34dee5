"""What an SE²Net and a detail stage are made of."""

import math
from dataclasses import dataclass, fields

from se2net.errors import SE2NetError

STRIDE = 4  # the stages run at a quarter of the input size
VIT_PATCH = 14
# A config comes from a file, and is checked against these before anything is built.
LIMITS = {"size": 2048, "stages": 5, "later_kernel": 15, "subpixel": 16, "context_blocks": 24}
MAX_WIDTH = 4096


@dataclass(frozen=True)
class Config:
    """The defaults are Table 1 of the paper."""

    backbone: str  # a timm name: a CNN with five scales, or a DINOv2 ViT
    size: int = 300  # side of the square input
    stages: int = 3  # T
    edge_branch: bool = True  # False is the region-only ablation of Figure 5
    region_reads_low: bool = False  # the region branch reads L beside H, as it must where there is no edge branch
    feature_width: int = 256  # channels of L and of H
    first_width: int = 256  # stage 1: its three 3×3 layers
    first_hidden: int = 512  # stage 1: its 1×1 layer
    later_width: int = 128
    later_kernel: int = 7
    fusion_width: int = 64
    subpixel: int = 1  # a stage predicts subpixel × subpixel values per cell; 4 is full resolution
    context_blocks: int = 0  # self-attention blocks on a CNN's coarsest scale
    kinds: bool = False  # a third map, of which places are solid, hair or see-through; it is not in the paper

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            least = 0 if field.name == "context_blocks" else 1
            if type(value) is not field.type or (field.type is int and value < least):
                raise SE2NetError(f"{field.name} cannot be {repr(value)[:80]}")
            if field.type is int and value > (most := LIMITS.get(field.name, MAX_WIDTH)):
                raise SE2NetError(f"{field.name} must be {least} to {most}, not {value}")
        # A name with a source prefix, such as "hf-hub:", would let a checkpoint start a download.
        if ":" in self.backbone:
            raise SE2NetError(f"backbone {self.backbone!r} is not a timm model")
        if self.later_kernel % 2 == 0:
            raise SE2NetError(f"later_kernel must be odd, not {self.later_kernel}")
        if self.size % self.size_step:
            raise SE2NetError(f"size must be a multiple of {self.size_step}, not {self.size}")

    @property
    def is_vit(self) -> bool:
        return self.backbone.startswith("vit")

    @property
    def size_step(self) -> int:
        """Every input side is a multiple of this."""
        return math.lcm(STRIDE, VIT_PATCH) if self.is_vit else STRIDE

    @property
    def branches(self) -> tuple[str, ...]:
        return ("edge", "region") if self.edge_branch else ("region",)


@dataclass(frozen=True)
class DetailConfig:
    size: int = 160  # side of a training patch
    kinds: bool = False  # whether it reads the kind map

    def __post_init__(self) -> None:
        if type(self.size) is not int or not 64 <= self.size <= 1024 or self.size % 32:
            raise SE2NetError(f"size must be a multiple of 32 from 64 to 1024, not {self.size!r}")
        if type(self.kinds) is not bool:
            raise SE2NetError(f"kinds cannot be {repr(self.kinds)[:80]}")

    @property
    def size_step(self) -> int:
        """Every input side is a multiple of this."""
        return 16
