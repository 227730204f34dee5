"""What the handlers share: the models, and what was computed from recent photos.

There is no state for a visitor. Each request carries its photo's path and every control's value, and the
cache only saves work: whatever it has dropped is computed again from the file.
"""

import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache, cached

from se2net.cutout.style import BLUR, Style
from se2net.errors import SE2NetError
from se2net.image import Photo, read_photo
from se2net.predictor import CrfStep, Predictor, run_crf
from se2net.refine import Refinement
from se2net.refine.crf import CrfSettings
from se2net.result import Prediction, Saliency
from se2net.server.choices import Choices
from se2net.server.storage import Storage
from se2net.settings import Request, Settings

T = TypeVar("T")
PREVIEW_SIDE = 1024
SWEEP_SECONDS = 10
CACHE_BYTES = 1_000_000_000
RESULTS_KEPT = 4  # for each photo
LARGE_PIXELS = 50_000_000  # a larger photo keeps half as many, so that the largest fits the cache with room to spare
_CACHES = threading.Lock()
_MAKING: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()


def remembered(cache: LRUCache, key: Hashable, make: Callable[[], T]) -> T:
    """Look a value up, or make it. A thread that wants what another is making waits for it."""
    with _CACHES:
        making = _MAKING.setdefault((id(cache), key), threading.Lock())
    with making:
        return cached(cache, key=lambda: key, lock=_CACHES)(make)()


@dataclass(frozen=True)
class CachedPhoto:
    full: Photo
    preview: Photo
    results: LRUCache
    predictions: LRUCache = field(default_factory=lambda: LRUCache(4))
    refinements: LRUCache = field(default_factory=lambda: LRUCache(4))
    cache: LRUCache = field(default_factory=lambda: LRUCache(8))  # of small things that panels make

    @classmethod
    def of(cls, photo: Photo) -> "CachedPhoto":
        kept = RESULTS_KEPT // 2 if math.prod(photo.size) > LARGE_PIXELS else RESULTS_KEPT
        return cls(photo, photo.within(PREVIEW_SIDE), LRUCache(kept))

    def most_bytes(self) -> int:
        return math.prod(self.full.size) * (4 + int(self.results.maxsize)) + 45_000_000


class AppState:
    def __init__(self, loaders: Mapping[str, Callable[[], Predictor]], storage: Storage) -> None:
        self.loaders, self.storage = loaders, storage
        self.full_size = threading.Lock()  # one download or HTTP request at a time, which bounds memory
        self._predictors: LRUCache = LRUCache(len(loaders))
        self._photos: LRUCache = LRUCache(CACHE_BYTES, CachedPhoto.most_bytes)

    def predictor(self, model: str) -> Predictor:
        """A model is loaded when it is first chosen."""
        if model not in self.loaders:
            raise SE2NetError(f"no model {repr(model)[:80]}: the models are {', '.join(self.loaders)}")
        return remembered(self._predictors, model, self.loaders[model])

    @contextmanager
    def upload(self, path: str) -> Iterator[Path]:
        """Hold an uploaded file while it is read. Errors name it as the visitor did, without the server's folders."""
        file = Path(path)
        with self.storage.hold(file):
            if not file.is_file():
                raise SE2NetError(f"{file.name} is no longer on the server: add it again")
            try:
                yield file
            except SE2NetError as error:
                raise SE2NetError(str(error).replace(str(file), file.name)) from None

    def photo(self, path: str | None) -> CachedPhoto:
        if not path:
            raise SE2NetError("add a photo first")
        with self.upload(path) as file:
            return remembered(self._photos, path, lambda: CachedPhoto.of(read_photo(file)))

    def prediction(self, choices: Choices) -> Prediction:
        photo, predictor, box = self.photo(choices.photo), self.predictor(choices.model), choices.selection().box
        return remembered(photo.predictions, (choices.model, box), lambda: predictor.predict_logits(photo.full, box))

    def finish(self, choices: Choices, settings: Settings, mask: str | None = None) -> Saliency:
        """Run the steps after the network at the photo's own size. Its passes and the CRF's are reused."""
        photo, predictor = self.photo(choices.photo), self.predictor(choices.model)
        if mask:
            with self.upload(mask) as file:
                request = Request.from_options(mask=file)
            request.settings(photo.full.size)  # checks its size
            assert request.mask is not None
            return predictor.with_mask(photo.full, request.mask, settings)
        first, closer, crf_step = self.prediction(choices), None, _shared_crf(photo, choices.model)
        if settings.detail:
            key = choices.model, settings.selection.box, "closer"
            closer = remembered(photo.predictions, key, lambda: predictor.look_closer(photo.full, first))
        return predictor.finish(photo.full, first, settings, closer, crf_step=crf_step)

    def result(self, choices: Choices) -> Saliency:
        """The result that is on screen, which is also what downloads."""
        results = self.photo(choices.photo).results
        return remembered(results, _key(choices), lambda: self.finish(choices, choices.settings(), choices.mask))

    def has_result(self, choices: Choices) -> bool:
        return _key(choices) in self.photo(choices.photo).results

    def coarse_result(self, choices: Choices, settings: Settings) -> Saliency:
        """Run the steps at the preview's size and without the detail stage, which is quick."""
        photo, settings = self.photo(choices.photo), replace(settings, detail=False)

        def finish() -> Saliency:
            predictor, crf_step = self.predictor(choices.model), _shared_crf(photo, choices.model)
            return predictor.finish(photo.preview, self.prediction(choices), settings, crf_step=crf_step)

        return remembered(photo.cache, (choices.model, settings), finish)

    def style(self, choices: Choices, preview: bool = False) -> Style:
        background: Photo | str | None = BLUR if choices.background == "Blurred" else None
        if choices.background == "Colour":
            background = choices.picked_colour()
        elif choices.background == "Picture" and choices.picture:
            picture = self.photo(choices.picture)
            background = picture.preview if preview else picture.full
        size, margin = None, None
        if choices.crop:
            size, margin = (choices.size or "").strip() or None, choices.margin / 100
        return Style.from_options(
            background, choices.crop, choices.hard_threshold, size=size, margin=margin, shadow=choices.shadow
        )

    def sweep(self) -> None:
        """Delete expired files, and what was computed from them."""
        self.storage.sweep()
        with _CACHES:
            for path in [path for path in self._photos if not Path(path).exists()]:
                del self._photos[path]

    def start_sweeping(self) -> None:
        def forever() -> None:
            while True:
                time.sleep(SWEEP_SECONDS)
                with suppress(FileNotFoundError):  # a folder went while it was being listed
                    self.sweep()

        threading.Thread(target=forever, daemon=True).start()


def _shared_crf(photo: CachedPhoto, model: str) -> CrfStep:
    """One CRF serves the preview and the full size, whatever the later steps are. It always reads the full photo."""

    def step(_: Photo, prediction: Prediction, crf: CrfSettings | None) -> Refinement:
        key = model, prediction.window, crf
        return remembered(photo.refinements, key, lambda: run_crf(photo.full, prediction, crf))

    return step


def _key(choices: Choices) -> Hashable:
    return choices.model, choices.settings(), choices.mask
