"""The result for one photo. Full-size maps are made when they are first asked for."""

import os
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from se2net.cutout.compose import Background, Style, cut_out
from se2net.cutout.upsample import upsample
from se2net.image import Photo, to_image, write_image
from se2net.prediction import Prediction
from se2net.refine import Refinement

NOTHING_SALIENT = "nothing salient was found, so the mask is empty"


@dataclass(frozen=True, repr=False, eq=False)
class Saliency:
    """Every map is (H, W) float32 in 0..1, at the upright photo's size."""

    photo: Photo
    prediction: Prediction
    refinement: Refinement

    @property
    def is_empty(self) -> bool:
        """True where nothing is salient."""
        return bool(self.refinement.region.max() <= 0.5)

    @cached_property
    def mask(self) -> np.ndarray:
        """The salient region after refinement. It is 0 wherever the photo is transparent."""
        if self.is_empty:
            return np.zeros(self.photo.rgb.shape[:2], np.float32)
        mask = upsample(self.refinement.region, self.photo)
        return mask if self.photo.alpha is None else mask * (self.photo.alpha / np.float32(255))

    @cached_property
    def edge(self) -> np.ndarray | None:
        """The salient edge, after the CRF if that is on. None for a region-only model."""
        edge = self.refinement.edge
        return None if edge is None else cv2.resize(edge, self.photo.size)

    @cached_property
    def stage_regions(self) -> list[np.ndarray]:
        """The region maps of stages 1 to T, then of the fusion."""
        return list(self.prediction.maps("region", self.photo.size).values())

    @cached_property
    def stage_edges(self) -> list[np.ndarray]:
        """The edge maps of stages 1 to T, then of the fusion. Empty for a region-only model."""
        return list(self.prediction.maps("edge", self.photo.size).values())

    def cutout(self, background: Background = None, crop: bool = False, threshold: float | None = None) -> Image.Image:
        """The object alone: RGBA, or RGB on a background.

        `background` is a colour ("white", "#0a84ff", (10, 132, 255)), "blur", or another picture.
        `crop` trims to the object. `threshold`, between 0 and 1, makes the edge hard.
        """
        return to_image(cut_out(self.photo, self.mask, Style.from_options(background, crop, threshold)))

    def save(
        self,
        path: str | os.PathLike[str],
        background: Background = None,
        crop: bool = False,
        threshold: float | None = None,
    ) -> None:
        """Write the cut-out as a PNG, WebP or JPEG. Unlike Pillow's `save`, all three keep the colour profile."""
        write_image(cut_out(self.photo, self.mask, Style.from_options(background, crop, threshold)), path)
