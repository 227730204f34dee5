"""What the network says about a photo, and the finished result."""

import io
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from PIL import Image

from se2net.cutout.compose import cut_out
from se2net.cutout.kinds import kind_map
from se2net.cutout.selection import Selection
from se2net.cutout.style import Background, Style
from se2net.cutout.tiles import Pass
from se2net.errors import SE2NetError
from se2net.figures.sheet import labelled_figure, on_checkerboard
from se2net.files import atomic_write
from se2net.image import WHOLE, Photo, Window, encode, format_of, to_image
from se2net.image.maps import disc, sigmoid
from se2net.image.photo import Size, shrink
from se2net.options import Look
from se2net.refine import FUSION, Refinement, working_size
from se2net.settings import Settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

NOTHING_SALIENT = "nothing salient was found, so the mask is empty"
ALREADY_CUT_OUT = "it is already cut out, so what shows is kept: give a box to take one thing from it"
OWN_MASK = "Your mask"
SURE_LOGIT = 4  # for `doubt`. It ranked validation results better than 2 or 3, or the stages' disagreement
EDGE_REACH = 4  # pixels at the working size that an object's edge map may lie outside its mask


def step_names(stages: int) -> list[str]:
    return [*(f"Stage {t}" for t in range(1, stages + 1)), FUSION]


@dataclass(frozen=True, eq=False)
class Prediction:
    logits: Mapping[str, np.ndarray]  # by branch, (T + 1, S, S): the fusion, then stages 1 to T
    window: Window = WHOLE  # the part of the photo that the network saw
    seconds: float = 0.0  # in the network
    kinds: np.ndarray | None = None  # (2, h, w) logits, from a model that has the kind map

    @property
    def steps(self) -> list[str]:
        return step_names(len(self.logits["region"]) - 1)

    def map(self, branch: str, step: str, size: Size) -> np.ndarray:
        """One map of the window in 0..1, at a width and height."""
        channel = 0 if step == FUSION else self.steps.index(step) + 1
        return sigmoid(cv2.resize(self.logits[branch][channel], size))

    def kind_map(self, size: Size, region: np.ndarray | None = None) -> np.ndarray:
        """The window's kind map at a width and height, for the network's own object or for other `region` logits."""
        return kind_map(self.kinds, cv2.resize(self.logits["region"][0] if region is None else region, size))

    def maps(self, branch: str, size: Size) -> dict[str, np.ndarray]:
        """Every step's map, by name. Empty for a branch that the model lacks."""
        return {step: self.map(branch, step, size) for step in self.steps if branch in self.logits}


class Maps(NamedTuple):
    prediction: Prediction
    refinement: Refinement  # of `prediction`


@dataclass(frozen=True, repr=False, eq=False)
class Saliency:
    """The result for one photo. Every public map is (H, W) float32 in 0..1, at the upright photo's size."""

    photo: Photo
    settings: Settings
    model: str
    maps: Maps | Callable[[], Maps]  # a function, where a person gave the mask and the network has not run
    alpha: np.ndarray  # (H, W) uint8: the mask
    window: Window  # the part of the photo that the detail stage worked in
    passes: list[Pass]  # of the detail stage
    remarks: tuple[str, ...] = ()  # on how the mask was made
    kinds: np.ndarray | None = None  # the kind map of `window` that the detail stage was given

    @cached_property
    def _maps(self) -> Maps:
        return self.maps() if callable(self.maps) else self.maps

    @property
    def prediction(self) -> Prediction:
        return self._maps.prediction

    @property
    def refinement(self) -> Refinement:
        return self._maps.refinement

    @cached_property
    def is_empty(self) -> bool:
        """True where nothing is salient."""
        return not self.alpha.any()

    @cached_property
    def doubt(self) -> float:
        """From 0 to 1: how likely the result is to need mending. It ranks results, and is no probability.

        It is U / (U + A), where U is the area that the network is unsure of and A is that of the object.
        An empty result has 1. One that a person gave, clicked or painted has 0.
        """
        if self.has_own_mask or self.settings.selection.edits or ALREADY_CUT_OUT in self.remarks:
            return 0.0
        logits = self.prediction.logits["region"][0]
        unsure, area = np.count_nonzero(np.abs(logits) < SURE_LOGIT), np.count_nonzero(logits > 0)
        return 1.0 if self.is_empty or not area else float(unsure / (unsure + area))

    @property
    def has_own_mask(self) -> bool:
        """Whether a person gave the mask."""
        return callable(self.maps)

    @cached_property
    def mask(self) -> np.ndarray:
        """The object's alpha. It is 0 wherever the photo is transparent."""
        return self.alpha / np.float32(255)

    @cached_property
    def edge(self) -> np.ndarray | None:
        """The salient edge, after the CRF if that is on, of the objects that were chosen. None with no edge branch."""
        edge, window = self.refinement.edge, self.prediction.window
        if edge is None:
            return None
        if self.settings.selection != Selection():
            kept = shrink(self.alpha[window.slices(self.photo.size)], edge.shape[::-1]) > 127
            edge = edge * cv2.dilate(kept.view(np.uint8), disc(EDGE_REACH))
        return window.paste(edge, self.photo.size)

    @cached_property
    def stage_regions(self) -> list[np.ndarray]:
        """The region maps of stages 1 to T, then of the fusion."""
        return [self.stage_map("region", step) for step in self.prediction.steps]

    @cached_property
    def stage_edges(self) -> list[np.ndarray]:
        """The edge maps of stages 1 to T, then of the fusion. Empty for a region-only model."""
        return [self.stage_map("edge", step) for step in self.prediction.steps if "edge" in self.prediction.logits]

    def stage_map(self, branch: str, step: str) -> np.ndarray:
        values = self.prediction.map(branch, step, self.refinement.region.shape[::-1])
        return self.prediction.window.paste(values, self.photo.size)

    def working_maps(self) -> dict[str, dict[str, np.ndarray]]:
        """By branch and step, every map that led to this result: of the whole photo, at the working size."""
        size, prediction = working_size(self.photo.size), self.prediction
        later = {"edge": self.refinement.edges, "region": self.refinement.regions}
        maps = {}
        for branch in prediction.logits:
            steps = prediction.maps(branch, self.refinement.region.shape[::-1]) | later[branch]
            maps[branch] = {step: prediction.window.paste(values, size) for step, values in steps.items()}
        if self.settings.detail or self.settings.is_edited or self.has_own_mask:
            name = OWN_MASK if self.has_own_mask else self.settings.step
            maps["region"][name] = shrink(self.alpha, size) / np.float32(255)
        return maps

    @property
    def notes(self) -> list[str]:
        """What a user should be told: what was left out of the file, and whether the mask is empty."""
        return [*self.photo.notes, *self.remarks, *[NOTHING_SALIENT] * self.is_empty]

    def describe(self) -> str:
        """Say in a line how this result was made."""
        selection, words = self.settings.selection, [f"Model: {self.model}.", self.settings.describe()]
        if selection.box:
            rows, columns = selection.box.slices(self.photo.size)
            words.append(f"Box: {columns.start},{rows.start},{columns.stop},{rows.stop}.")
        if count := len(selection.keep) + len(selection.drop) + len(selection.edits):
            words.append(f"Clicks and strokes: {count}.")
        words += ["Largest object only."] * selection.largest + ["The result is your own mask."] * self.has_own_mask
        return " ".join(words)

    def figure(self, shading: str = "Grey") -> Image.Image:
        """Draw the photo and every step's map, labelled. `shading` is "Grey", "Heat" or "Overlay"."""
        rgb = self.photo.resized(working_size(self.photo.size)).to_srgb()
        return Image.fromarray(labelled_figure(rgb, self.working_maps(), shading, self.describe()))

    def cutout(
        self,
        background: Background = None,
        crop: bool = False,
        threshold: float | None = None,
        **look: "Unpack[Look]",
    ) -> Image.Image:
        """Make the object alone: RGBA, or RGB on a background.

        `background` is a colour ("white", "#0a84ff", (10, 132, 255)), "blur", or another picture.
        `crop` trims to the object. `threshold`, between 0 and 1, makes the edge hard.
        `size` fits the object to a canvas of that width and height. A side that the photo's frame cut stays on the
        canvas's edge, unless `centre` is true.
        `margin` is the room on each side, as a share of the canvas's side: 0.08 or "8%".
        `shadow` adds a soft shadow. `invert` keeps the background and clears the object.
        `grow` moves the edge outwards, or inwards if negative, and `feather` softens it. Both are pixels of the photo.
        `outline` draws a sticker's rim in `outline_colour`, that many pixels wide in the finished picture.
        """
        style = Style.from_options(background, crop, threshold, **look)
        return to_image(cut_out(self.photo, self.alpha, style))

    def save(
        self,
        path: str | os.PathLike[str] | IO[bytes],
        background: Background = None,
        crop: bool = False,
        threshold: float | None = None,
        *,
        format: str | None = None,
        quality: int | None = None,
        **look: "Unpack[Look]",
    ) -> None:
        """Write the cut-out to a path or a binary file. Unlike Pillow's `save`, it keeps the profile and the DPI.

        `format` is "png", "webp" or "jpg": by default what the file's name says, or PNG if it has none.
        `quality`, 1 to 100, makes a WebP lossy or a JPEG smaller. The other arguments are those of `cutout`.
        """
        style = Style.from_options(background, crop, threshold, **look)
        if not (isinstance(path, str | os.PathLike) or hasattr(path, "write")) or isinstance(path, io.TextIOBase):
            raise SE2NetError(f"save to a path or a binary file, not to {type(path).__name__}")
        name = path if isinstance(path, str | os.PathLike) else str(getattr(path, "name", ""))
        kind = format_of(format or Path(name).suffix or "png")
        data = encode(cut_out(self.photo, self.alpha, style), kind, quality)
        if isinstance(path, str | os.PathLike):
            atomic_write(Path(path), data)
        else:
            path.write(data)

    def __repr__(self) -> str:
        return f"<Saliency of a {self.photo.size[0]}×{self.photo.size[1]} photo: {self.model}, {self.settings.step}>"

    def _repr_png_(self) -> bytes:
        """What a notebook shows: the photo beside its cut-out."""
        photo = self.photo.within(512)
        cutout = cut_out(photo, shrink(self.alpha, photo.size), Style())
        return encode(np.hstack([on_checkerboard(photo), on_checkerboard(cutout)]))
