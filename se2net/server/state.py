"""What the handlers share: the models, and what was computed from recent photos.

There is no state for a visitor. Each request carries its photo's path and every control's value, and the
cache only saves work: whatever it has dropped is computed again from the file.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from cachetools import LRUCache

from se2net.batch.outputs import Output
from se2net.cutout.style import Style
from se2net.errors import SE2NetError
from se2net.image import Photo, read_photo
from se2net.memory import CACHES, remembered
from se2net.options import Kind
from se2net.pipeline import OpenPhoto, result_cache
from se2net.predictor import Predictor
from se2net.result import Prediction, Saliency
from se2net.server.choices import Choices, Options
from se2net.server.storage import Storage
from se2net.settings import Request, Settings

PREVIEW_SIDE = 1024
SWEEP_SECONDS = 10
CACHE_BYTES = 1_000_000_000
BATCH_RESULTS = 1000
SMALL_BYTES = 70_000_000  # about what a photo's maps, embeddings and previews take
Loaders = Mapping[str, Callable[[], Predictor]]


@dataclass(frozen=True)
class CachedPhoto:
    full: Photo
    preview: Photo
    results: LRUCache  # of all its models
    opened: LRUCache = field(default_factory=lambda: LRUCache(3))  # by model
    cache: LRUCache = field(default_factory=lambda: LRUCache(8))  # of small things that panels make

    @classmethod
    def of(cls, photo: Photo) -> "CachedPhoto":
        return cls(photo, photo.within(PREVIEW_SIDE), result_cache(photo))

    def most_bytes(self) -> int:
        return math.prod(self.full.size) * (4 + int(self.results.maxsize)) + SMALL_BYTES


class AppState:
    def __init__(self, loaders: Loaders, storage: Storage, clip_loaders: Loaders | None = None) -> None:
        """`clip_loaders` load the same models for clips, where those must run on another device."""
        self.loaders, self.storage, self._clip_loaders = loaders, storage, clip_loaders
        self.full_size = threading.Lock()  # one download or HTTP request at a time, which bounds memory
        self.made: LRUCache = LRUCache(BATCH_RESULTS)  # where review.py finds the files that it has made
        self._predictors: LRUCache = LRUCache(2 * len(loaders))
        self._photos: LRUCache = LRUCache(CACHE_BYTES, CachedPhoto.most_bytes)

    def predictor(self, model: str) -> Predictor:
        """A model is loaded when it is first chosen."""
        if model not in self.loaders:
            raise SE2NetError(f"no model {repr(model)[:80]}: the models are {', '.join(self.loaders)}")
        return remembered(self._predictors, model, self.loaders[model])

    def clip_predictor(self, model: str) -> Predictor:
        if not (self._clip_loaders and model in self._clip_loaders):
            return self.predictor(model)
        return remembered(self._predictors, (model, "clips"), self._clip_loaders[model])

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

    def opened(self, choices: Choices) -> OpenPhoto:
        photo, predictor = self.photo(choices.photo), self.predictor(choices.model)
        return remembered(photo.opened, choices.model, lambda: OpenPhoto(predictor, photo.full, results=photo.results))

    def prediction(self, choices: Choices) -> Prediction:
        return self.opened(choices).prediction(choices.selection().box)

    def result(self, choices: Choices) -> Saliency:
        """The result that is on screen, which is also what downloads."""
        opened, settings, mask = self.opened(choices), choices.settings(), choices.mask
        if not mask:
            return opened.finish(settings)

        def with_mask() -> Saliency:
            with self.upload(mask) as file:
                return opened.run(replace(Request.from_options(mask=file), toggles=settings))

        return remembered(self.photo(choices.photo).results, (choices.model, settings, mask), with_mask)

    def coarse_result(self, choices: Choices, settings: Settings) -> Saliency:
        """Run the steps at the preview's size and without the detail stage, which is quick."""
        photo, opened = self.photo(choices.photo), self.opened(choices)
        return remembered(photo.cache, (choices.model, settings), lambda: opened.preview(photo.preview, settings))

    def style(self, options: Options, preview: bool = False) -> Style:
        if options.background != "Picture" or not options.picture:
            return options.style(None)
        picture = self.photo(options.picture)
        return options.style(picture.preview if preview else picture.full)

    def output(self, options: Options, kind: Kind) -> Output:
        """What a download holds. Only a cut-out has a choice of formats."""
        if kind == "cutout":
            quality = None if options.format == "png" else options.quality or None
            return Output(kind, options.format, self.style(options), quality)
        return Output(kind, style=options.style(None).of_the_mask if kind in ("mask", "coco") else Style())

    def sweep(self) -> None:
        """Delete expired files, and what was computed from them."""
        self.storage.sweep()
        with CACHES:
            for path in [path for path in self._photos if not Path(path).exists()]:
                del self._photos[path]
            for key in [key for key, made in self.made.items() if not made.files[0][1].exists()]:
                del self.made[key]

    def start_sweeping(self) -> None:
        def forever() -> None:
            while True:
                time.sleep(SWEEP_SECONDS)
                with suppress(FileNotFoundError):  # a folder went while it was being listed
                    self.sweep()

        threading.Thread(target=forever, daemon=True).start()
