"""The files that one photo's result becomes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from se2net.batch.coco import coco_file
from se2net.cutout.compose import cut_out, styled_mask
from se2net.cutout.style import Style
from se2net.errors import SE2NetError
from se2net.image import NO_ALPHA_IN_JPEG, Photo, encode, format_of
from se2net.image.write import check_quality
from se2net.options import STYLING, Kind, those_of
from se2net.result import Saliency


@dataclass(frozen=True)
class Output:
    kind: Kind = "cutout"
    format: str = "png"
    style: Style = Style()
    quality: int | None = None

    def __post_init__(self) -> None:
        style = self.style
        check_quality(self.format, self.quality)
        if self.kind == "cutout" and self.format == "jpg" and style.background is None:
            raise SE2NetError(NO_ALPHA_IN_JPEG)
        if self.kind != "cutout" and (style.background is not None or style.crop or style.shadow or style.outline):
            raise SE2NetError(f"a background, a shadow, an outline and framing apply to cut-outs, not to {self.kind}")
        if self.kind not in ("cutout", "mask", "coco") and style.of_the_mask != Style():
            raise SE2NetError(f"a change to the edge applies to cut-outs and masks, not to {self.kind} output")
        if self.kind == "coco" and self.format != "png":
            raise SE2NetError("coco output is JSON, so it takes no format")

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Output":
        """Check the values of the options for the look and for the file."""
        style = Style.from_options(**those_of(STYLING, options))
        return cls(options["output"], format_of(options["format"] or "png"), style, options["quality"])

    @property
    def suffix(self) -> str:
        """Stages go in a folder, which has none."""
        return {"stages": "", "coco": ".json"}.get(self.kind, f".{self.format}")

    def picture(self, result: Saliency) -> Photo | np.ndarray:
        """Make the one picture of a cut-out, a mask, an edge map or a figure."""
        if self.kind == "cutout":
            return cut_out(result.photo, result.alpha, self.style)
        if self.kind == "mask":
            return styled_mask(result.photo, result.alpha, self.style)
        if self.kind == "figure":
            return np.asarray(result.figure())
        if result.edge is None:
            raise SE2NetError("this model has no edge branch")
        return result.edge

    def encode(self, result: Saliency, name: str = "") -> bytes:
        """Make the one file of any kind but stages. `name` is the photo's, which a COCO file states."""
        if self.kind == "stages":
            raise SE2NetError("stages are several files, so they need a folder")
        if self.kind == "coco":
            return coco_file(styled_mask(result.photo, result.alpha, self.style) > 127, name)
        dpi = None if self.kind == "figure" else result.photo.dpi
        return encode(self.picture(result), self.format, self.quality, dpi)

    def files(self, result: Saliency, name: str) -> Iterator[tuple[str, bytes]]:
        """Make each file, with its name inside the target: none but for stages."""
        if self.kind != "stages":
            yield "", self.encode(result, name)
            return
        for branch, step in product(result.prediction.logits, result.prediction.steps):
            data = encode(result.stage_map(branch, step), self.format, self.quality, result.photo.dpi)
            yield f"{map_name(branch, step)}.{self.format}", data


def map_name(branch: str, step: str) -> str:
    """Such as "edge-stage-1" or "region-crf-edge-guided"."""
    return f"{branch} {step}".lower().replace(" + ", " ").replace(" ", "-")
