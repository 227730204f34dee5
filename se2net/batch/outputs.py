"""The files that one photo's result becomes."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal

from se2net.cutout.compose import Style, cut_out
from se2net.errors import SE2NetError
from se2net.image import NO_ALPHA_IN_JPEG, write_image
from se2net.result import Saliency

Kind = Literal["cutout", "mask", "edge", "stages"]


@dataclass(frozen=True)
class Output:
    kind: Kind = "cutout"
    format: str = "png"
    style: Style = Style()

    def __post_init__(self) -> None:
        if self.kind == "cutout" and self.format == "jpg" and self.style.background is None:
            raise SE2NetError(NO_ALPHA_IN_JPEG)
        if self.kind != "cutout" and (self.style.background is not None or self.style.crop):
            raise SE2NetError(f"a background and a crop apply to cut-outs, not to {self.kind} output")
        if self.kind in ("edge", "stages") and self.style.threshold is not None:
            raise SE2NetError(f"a threshold applies to cut-outs and masks, not to {self.kind} output")

    @property
    def suffix(self) -> str:
        """Stages go in a folder, which has none."""
        return "" if self.kind == "stages" else f".{self.format}"

    def write(self, result: Saliency, path: Path) -> None:
        if self.kind == "cutout":
            write_image(cut_out(result.photo, result.mask, self.style), path)
        elif self.kind == "mask":
            threshold = self.style.threshold
            write_image(result.mask if threshold is None else (result.mask > threshold).astype("float32"), path)
        elif self.kind == "stages":
            for branch, step in product(result.prediction.logits, result.prediction.steps):
                values = result.prediction.map(branch, step, result.photo.size)
                write_image(values, path / f"{map_name(branch, step)}.{self.format}")
        elif result.edge is None:
            raise SE2NetError("this model has no edge branch")
        else:
            write_image(result.edge, path)


def map_name(branch: str, step: str) -> str:
    """Such as "edge-stage-1" or "region-fusion"."""
    return f"{branch} {step}".lower().replace(" ", "-")
