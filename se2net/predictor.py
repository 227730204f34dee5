"""The pipeline, and the only place that joins its steps: network, CRF and edge-guided, choosing, detail."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import cv2
import numpy as np

from se2net import load
from se2net.cutout import objects
from se2net.cutout.detail import AlphaStep, to_alpha
from se2net.cutout.tiles import Pass
from se2net.cutout.transparency import is_cut_out
from se2net.errors import SE2NetError
from se2net.image import MAX_PIXELS, WHOLE, Photo, Source, Window, read_photo, to_uint8
from se2net.image.maps import sigmoid, to_logits
from se2net.image.read import name_of
from se2net.options import Choosing
from se2net.refine import FUSION, Refinement, with_crf, with_edge_guide, working_size
from se2net.refine.crf import CrfSettings
from se2net.result import ALREADY_CUT_OUT, Maps, Prediction, Saliency
from se2net.runtime.runner import Model, Runner
from se2net.settings import Request, Settings
from se2net.threads import in_threads

if TYPE_CHECKING:
    from typing_extensions import Unpack

BOX_MARGIN = 0.08  # the network needs to see some background round a box
SMALL_OBJECT = 0.25  # one whose box covers less of the frame gets a closer look
CLOSER_MARGIN = 0.2
CLOSER_AGREEMENT = 0.7  # a closer look whose IoU with the first is lower has found another thing, and is dropped

T = TypeVar("T")
CrfStep = Callable[[Photo, Prediction, CrfSettings | None], Refinement]


@dataclass(frozen=True)
class _Input:
    photo: Photo
    settings: Settings
    pixels: np.ndarray


def run_crf(photo: Photo, prediction: Prediction, crf: CrfSettings | None) -> Refinement:
    """The fused maps, and their CRF if it is on."""
    part = photo.cropped(prediction.window)
    fused = {branch: prediction.map(branch, FUSION, working_size(part.size)) for branch in prediction.logits}
    return with_crf(part, fused, crf)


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
        `keep` and `drop` are lists of (x, y) on separate objects. `largest` keeps the largest alone.
        `mask` is one of the photo's size that was corrected elsewhere, and it replaces ours.
        """
        return self.run(image, Request.from_options(crf, edge_guided, **options))

    def run(self, image: Source, request: Request) -> Saliency:
        """Run every step on one photo."""
        photo = read_photo(image)
        settings = request.settings(photo.size)
        if request.mask is not None:
            return self.with_mask(photo, request.mask, settings)
        return self.finish(photo, self.predict_logits(photo, settings.selection.box), settings)

    def with_mask(self, photo: Photo, mask: np.ndarray, settings: Settings) -> Saliency:
        """Take a person's own uint8 mask as the result. The network runs only if its maps are asked for."""
        settings = replace(self._possible(settings), detail=False, selection=objects.Selection())
        alpha = mask if photo.alpha is None else np.minimum(mask, photo.alpha)
        return Saliency(photo, settings, self.name, partial(self._maps, photo, settings), alpha, WHOLE, [])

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
                settings = request.settings(photo.size)
            except SE2NetError as error:
                return SE2NetError(f"{name_of(source)}: {error}")
            if request.mask is not None:
                return self.with_mask(photo, request.mask, settings)
            return _Input(photo, settings, self.preprocess(photo.cropped(_seen(settings.selection.box))))

        def predicted() -> Iterator[tuple[_Input, Prediction] | Saliency | SE2NetError]:
            for batch in self._batches(in_threads(read, sources)):
                inputs = [item for item in batch if isinstance(item, _Input)]
                predictions = iter(self.forward([item.pixels for item in inputs]) if inputs else [])
                yield from ((item, next(predictions)) if isinstance(item, _Input) else item for item in batch)

        def finish(item: tuple[_Input, Prediction] | Saliency | SE2NetError) -> Saliency | SE2NetError:
            if not isinstance(item, tuple):
                return item
            given, prediction = item
            prediction = replace(prediction, window=_seen(given.settings.selection.box))
            try:
                return self.finish(given.photo, prediction, given.settings)
            except SE2NetError as error:
                return SE2NetError(str(error))

        return in_threads(finish, predicted())

    def preprocess(self, photo: Photo) -> np.ndarray:
        """Make the network's input: the photo stretched to a square of sRGB uint8."""
        return photo.resized((self.config.size, self.config.size)).to_srgb()

    def forward(self, inputs: Sequence[np.ndarray]) -> list[Prediction]:
        """Run the network once on preprocessed inputs."""
        logits, seconds = self._forward(np.stack(inputs))
        kinds = logits.pop("kinds", [None] * len(inputs))
        by_photo = ({branch: maps[i] for branch, maps in logits.items()} for i in range(len(inputs)))
        return [Prediction(maps, WHOLE, seconds / len(inputs), kinds[i]) for i, maps in enumerate(by_photo)]

    def predict_logits(self, photo: Photo, box: Window | None = None) -> Prediction:
        """Run the network on a photo, or on a box in it."""
        return self._predict_window(photo, _seen(box))

    def look_closer(self, photo: Photo, prediction: Prediction) -> Prediction:
        """Run the network again round a small object. Gives `prediction` itself where that would not help."""
        size = working_size(photo.size)
        first = prediction.map("region", FUSION, size)
        if prediction.window != WHOLE or not (box := objects.bounds(first)):
            return prediction
        covered = (box.right - box.left) * (box.bottom - box.top)
        if covered > SMALL_OBJECT or max(photo.size) < 1.5 * self.config.size:
            return prediction
        closer = self._predict_window(photo, box.grown(CLOSER_MARGIN))
        second = closer.window.paste(closer.map("region", FUSION, size), size)
        was, now, inside = first > 0.5, second > 0.5, np.zeros(first.shape, np.uint8)
        inside[closer.window.slices(size)] = 1
        cut_off = (now & (cv2.erode(inside, np.ones((3, 3), np.uint8)) == 0)).any()
        return closer if (was & now).sum() > CLOSER_AGREEMENT * (was | now).sum() and not cut_off else prediction

    def finish(
        self,
        photo: Photo,
        prediction: Prediction,
        settings: Settings,
        closer: Prediction | None = None,
        crf_step: CrfStep = run_crf,
    ) -> Saliency:
        """Run the steps after the network.

        A caller that keeps work between calls gives `closer`, from `look_closer`, and a `crf_step` that remembers.
        """

        def refined(maps: Prediction) -> Refinement:
            return with_edge_guide(crf_step(photo, maps, settings.crf), settings.edge_guided)

        settings = self._possible(settings)
        refinement = refined(prediction)
        seen, window, region, passes = prediction, prediction.window, refinement.region, list[Pass]()
        selection, notes, kinds = settings.selection, tuple[str, ...](), None
        if photo.alpha is not None and not selection.box and is_cut_out(photo.alpha):
            alpha, notes = objects.chosen_from(photo.alpha, selection), (ALREADY_CUT_OUT,)
        else:
            if settings.detail and self.detail:
                closer = closer or self.look_closer(photo, prediction)
                if closer.window != prediction.window:
                    seen, window, region = closer, closer.window, refined(closer).region
            window, region = _choose(photo, window, region, selection)
            kinds = seen.kind_map(window, region.shape[::-1]) if settings.detail and self.detail else None
            alpha, passes = self._full_size(photo, window, region, kinds, selection)
        if photo.alpha is not None:
            alpha = np.minimum(alpha, photo.alpha)
        return Saliency(photo, settings, self.name, Maps(prediction, refinement), alpha, window, passes, notes, kinds)

    def _possible(self, settings: Settings) -> Settings:
        return settings if self.config.edge_branch else replace(settings, edge_guided=None)

    def _maps(self, photo: Photo, settings: Settings) -> Maps:
        prediction = self.predict_logits(photo)
        return Maps(prediction, with_edge_guide(run_crf(photo, prediction, settings.crf), settings.edge_guided))

    def _predict_window(self, photo: Photo, window: Window) -> Prediction:
        return replace(self.forward([self.preprocess(photo.cropped(window))])[0], window=window)

    def _full_size(
        self, photo: Photo, window: Window, region: np.ndarray, kinds: np.ndarray | None, selection: objects.Selection
    ) -> tuple[np.ndarray, list[Pass]]:
        if region.max() <= 0.5:
            return np.zeros(photo.size[::-1], np.uint8), []
        if kinds is None or self.detail is None:
            return to_uint8(window.paste(region, photo.size)), []
        part = photo.cropped(window)
        logits, passes = self.detail(part, to_logits(region), kinds)
        objects.paint_cores(logits, window, selection.strokes)
        return window.paste(to_alpha(logits, part.size), photo.size), passes

    def _batches(self, items: Iterable[T]) -> Iterator[list[T]]:
        batch, pixels = [], 0
        for item in items:
            batch.append(item)
            pixels += item.photo.rgb.size // 3 if isinstance(item, _Input) else 0
            if len(batch) == self.runner.batch_size or pixels > MAX_PIXELS:
                yield batch
                batch, pixels = [], 0
        yield batch


def _seen(box: Window | None) -> Window:
    return box.grown(BOX_MARGIN) if box else WHOLE


def _choose(
    photo: Photo, window: Window, region: np.ndarray, selection: objects.Selection
) -> tuple[Window, np.ndarray]:
    region = region * objects.wanted_area(region, window, selection, photo.size)
    if selection.keep:
        region = sigmoid(objects.made_sure(to_logits(region)))
    if not selection.strokes:
        return window, region
    wider = objects.reaching(window, selection.strokes, photo.size)
    region = window.inside(wider).paste(region, working_size(photo.cropped(wider).size))
    return wider, sigmoid(objects.paint(to_logits(region), wider, selection.strokes))
