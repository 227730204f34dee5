"""The files that one photo's result becomes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from se2net.cutout.compose import cut_out, hardened
from se2net.cutout.style import Style
from se2net.errors import SE2NetError
from se2net.image import NO_ALPHA_IN_JPEG, encode
from se2net.image.write import check_quality
from se2net.result import Saliency

Kind = Literal["cutout", "mask", "edge", "stages", "figure"]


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
        if self.kind != "cutout" and (style.background is not None or style.crop or style.shadow):
            raise SE2NetError(f"a background, a shadow and framing apply to cut-outs, not to {self.kind} output")
        if self.kind not in ("cutout", "mask") and style.threshold is not None:
            raise SE2NetError(f"a threshold applies to cut-outs and masks, not to {self.kind} output")

    @property
    def suffix(self) -> str:
        """Stages go in a folder, which has none."""
        return "" if self.kind == "stages" else f".{self.format}"

    def encode(self, result: Saliency) -> bytes:
        """Make the one file of any kind but stages."""
        if self.kind == "cutout":
            return encode(cut_out(result.photo, result.alpha, self.style), self.format, self.quality)
        if self.kind == "figure":
            return encode(np.asarray(result.figure()), self.format, self.quality)
        if self.kind == "stages":
            raise SE2NetError("stages are several files, so they need a folder")
        if self.kind == "mask":
            threshold = self.style.threshold
            return self._map(result, result.alpha if threshold is None else hardened(result.alpha, threshold))
        if result.edge is None:
            raise SE2NetError("this model has no edge branch")
        return self._map(result, result.edge)

    def files(self, result: Saliency) -> Iterator[tuple[str, bytes]]:
        """Make each file, with its name inside the target: none but for stages."""
        if self.kind != "stages":
            yield "", self.encode(result)
            return
        for branch, step in product(result.prediction.logits, result.prediction.steps):
            yield f"{map_name(branch, step)}.{self.format}", self._map(result, result.stage_map(branch, step))

    def _map(self, result: Saliency, values: np.ndarray) -> bytes:
        return encode(values, self.format, self.quality, result.photo.dpi)


def map_name(branch: str, step: str) -> str:
    """Such as "edge-stage-1" or "region-crf-edge-guided"."""
    return f"{branch} {step}".lower().replace(" + ", " ").replace(" ", "-")
