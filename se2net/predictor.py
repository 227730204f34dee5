"""A model on a device: one pass of the network, a photo's result, many photos in batches, and clips."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from se2net import load
from se2net.cutout.detail import AlphaStep
from se2net.cutout.style import Style
from se2net.errors import SE2NetError
from se2net.files import partial_file, put_in_place
from se2net.image import MAX_PIXELS, WHOLE, Photo, Source, Window, read_photo
from se2net.image.read import name_of
from se2net.options import STYLING, Choosing, those_of
from se2net.pipeline import OpenPhoto
from se2net.result import Prediction, Saliency
from se2net.runtime.runner import Model, Runner
from se2net.settings import Request
from se2net.threads import in_threads
from se2net.video.clip import open_clip
from se2net.video.render import ClipOutput, FrameResult, format_of, render
from se2net.video.steady import follow
from se2net.windows import round_box

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")


@dataclass(frozen=True)
class _Input:
    photo: Photo
    window: Window
    pixels: np.ndarray


class Predictor:
    """A model on a device. It keeps nothing about any photo, so threads can share it."""

    loaded_with: tuple[object, ...] | None = None  # the arguments of `se2net.load`

    def __init__(self, model: Model, runner: Runner, detail: AlphaStep | None = None, name: str = "") -> None:
        """`model` comes from `runner`. Without `detail`, alpha is the region map enlarged."""
        (self.config, self._forward), self.runner, self.detail, self.name = model, runner, detail, name

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle holds no weights: it loads the same files again."""
        if self.loaded_with is None:
            raise TypeError("only a predictor from se2net.load can be pickled")
        return load, self.loaded_with, {"name": self.name}

    def predict(
        self, image: Source, crf: bool = False, edge_guided: bool = False, **options: "Unpack[Choosing]"
    ) -> Saliency:
        """Find the salient object in a path, bytes, a binary file, a PIL image or an RGB array.

        `crf` and `edge_guided` are the paper's refinements. `detail` finds the outline at the photo's resolution.
        `box` is (x0, y0, x1, y1) round the wanted object, in pixels of the upright photo.
        `exclude` and `include` are lists of (x, y): each takes away, or adds, the thing that SAM 2.1 sees there.
        `keep` and `drop` are lists of (x, y) on separate objects. `largest` keeps the largest alone.
        `mask` is one of the photo's size that was corrected elsewhere, and it replaces ours.
        """
        request = Request.from_options(crf, edge_guided, **options)
        return self.open(image).run(request)

    def open(self, image: Source) -> OpenPhoto:
        """Read a photo, to try several options or clicks on it. Its `result` takes `predict`'s other arguments."""
        return OpenPhoto(self, read_photo(image))

    def predict_many(
        self, images: Iterable[Source], crf: bool = False, edge_guided: bool = False, **options: "Unpack[Choosing]"
    ) -> Iterator[Saliency | SE2NetError]:
        """Yield each photo's result, or the error that it would raise, in order and in bounded memory.

        The arguments are those of `predict`. Reading runs beside the network, and a GPU takes photos in batches.
        """
        if isinstance(images, str | bytes) or not isinstance(images, Iterable):
            raise SE2NetError("predict_many takes a list of photos: for one, call predict")
        return self.run_many(images, Request.from_options(crf, edge_guided, **options))

    def run_many(self, sources: Iterable[Source], request: Request) -> Iterator[Saliency | SE2NetError]:
        """`predict_many`, with options that are already checked."""

        def read(source: Source) -> _Input | Saliency | SE2NetError:
            try:
                photo = read_photo(source)
            except SE2NetError as error:
                return SE2NetError(str(error))  # without the traceback, whose frames hold pixels
            try:
                box = request.settings(photo.size).selection.box
            except SE2NetError as error:
                return SE2NetError(f"{name_of(source)}: {error}")
            if request.mask is not None:
                return self.open(photo).run(request)
            window = round_box(box)
            return _Input(photo, window, self.preprocess(photo.cropped(window)))

        def predicted() -> Iterator[tuple[_Input, Prediction] | Saliency | SE2NetError]:
            for batch in self._batches(in_threads(read, sources)):
                inputs = [item for item in batch if isinstance(item, _Input)]
                predictions = iter(self.forward([item.pixels for item in inputs]) if inputs else [])
                yield from ((item, next(predictions)) if isinstance(item, _Input) else item for item in batch)

        def finish(item: tuple[_Input, Prediction] | Saliency | SE2NetError) -> Saliency | SE2NetError:
            if not isinstance(item, tuple):
                return item
            given, prediction = item
            try:
                return OpenPhoto(self, given.photo, replace(prediction, window=given.window)).run(request)
            except SE2NetError as error:
                return SE2NetError(str(error))

        return in_threads(finish, predicted())

    def predict_frames(
        self, frames: Iterable[Source], crf: bool = False, edge_guided: bool = False, **options: "Unpack[Choosing]"
    ) -> Iterator[Saliency]:
        """Yield a steady result for each frame of a clip, such as a camera's arrays, as the frames arrive.

        The arguments are those of `predict`. A box, points or a mask choose the object in the first frame.
        """
        if isinstance(frames, str | bytes) or not isinstance(frames, Iterable):
            raise SE2NetError("predict_frames takes a list of frames: for a file, call predict_clip")
        request = Request.from_options(crf, edge_guided, **options)
        return (result for _, result in follow(self, enumerate(map(read_photo, frames)), request, eager=False))

    def predict_clip(
        self, path: str | os.PathLike[str], crf: bool = False, edge_guided: bool = False, **options: "Unpack[Choosing]"
    ) -> Iterator[FrameResult]:
        """`predict_frames` on a video or an animation. It yields each frame's time in seconds, and its result."""
        request = Request.from_options(crf, edge_guided, **options)
        frames = ((float(frame.start), frame.photo) for frame in open_clip(path).frames())
        return starmap(FrameResult, follow(self, frames, request, eager=True))

    def save_clip(
        self, path: str | os.PathLike[str], target: str | os.PathLike[str], only_mask: bool = False, **options: Any
    ) -> list[str]:
        """Write a clip's cut-out or mask, whole or not at all, in the format of the target's name. Gives any notes.

        The keywords are those of `predict` and of `Saliency.cutout`.
        """
        look, file = those_of(STYLING, options), Path(target)
        request = Request.from_options(**{name: value for name, value in options.items() if name not in look})
        output = ClipOutput(format_of(file.suffix), Style.from_options(**look), "mask" if only_mask else "cutout")
        clip = open_clip(path)
        if file.exists() and file.samefile(clip.path):
            raise SE2NetError(f"{file} is the input, and an input is never replaced")
        with partial_file(file) as partial:
            notes = render(self, clip, request, output, partial)
            put_in_place(partial, file)
        return notes

    def preprocess(self, photo: Photo) -> np.ndarray:
        """Make the network's input: the photo stretched to a square of sRGB uint8."""
        return photo.resized((self.config.size, self.config.size)).to_srgb()

    def forward(self, inputs: Sequence[np.ndarray]) -> list[Prediction]:
        """Run the network once on preprocessed inputs."""
        logits, seconds = self._forward(np.stack(inputs))
        kinds = logits.pop("kinds", [None] * len(inputs))
        by_photo = ({branch: maps[i] for branch, maps in logits.items()} for i in range(len(inputs)))
        return [Prediction(maps, WHOLE, seconds / len(inputs), kinds[i]) for i, maps in enumerate(by_photo)]

    def predict_logits(self, photo: Photo, window: Window = WHOLE) -> Prediction:
        """Run the network on a photo, or on a window of it."""
        return replace(self.forward([self.preprocess(photo.cropped(window))])[0], window=window)

    def _batches(self, items: Iterable[T]) -> Iterator[list[T]]:
        batch, pixels = [], 0
        for item in items:
            batch.append(item)
            pixels += item.photo.rgb.size // 3 if isinstance(item, _Input) else 0
            if len(batch) == self.runner.batch_size or pixels > MAX_PIXELS:
                yield batch
                batch, pixels = [], 0
        yield batch
