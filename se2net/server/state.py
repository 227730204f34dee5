"""What the page's handlers share: the models, and recent photos' predictions.

There is no state for a visitor. Each request carries its photo's path and every control's value, and the
cache only saves work: whatever it has dropped is computed again from the file.
"""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from se2net.cutout.compose import BLUR, Style
from se2net.errors import SE2NetError
from se2net.image import PREVIEW_SIDE, REFINE_SIDE, Photo, read_photo
from se2net.prediction import Prediction
from se2net.predictor import Predictor
from se2net.refine import Refinement, Settings, refine
from se2net.result import Saliency
from se2net.server.choices import Choices
from se2net.server.storage import Storage

T = TypeVar("T")
SWEEP_SECONDS = 10


class Recent:
    """A cache of the values that were last asked for."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._lock = capacity, threading.Lock()
        self._values: dict[Hashable, Any] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        value = self._values.get(key) or make()
        with self._lock:
            self._values.pop(key, None)
            self._values[key] = value
            if len(self._values) > self._capacity:
                del self._values[next(iter(self._values))]
        return value

    def drop(self, stale: Callable[[Any], bool]) -> None:
        with self._lock:
            self._values = {key: value for key, value in self._values.items() if not stale(key)}


@dataclass(frozen=True)
class CachedPrediction:
    """One model's prediction for one photo, with the photo at the sizes that the page shows."""

    size: tuple[int, int]  # of the photo itself
    preview: Photo
    small: Photo
    prediction: Prediction
    seconds: float  # in the network
    made: Recent = field(default_factory=lambda: Recent(6))

    def refined(self, settings: Settings) -> Refinement:
        return self.made.get(settings, lambda: refine(self.small, self.prediction, settings))

    def result(self, settings: Settings, photo: Photo | None = None) -> Saliency:
        """At the preview's size, unless the photo itself is given."""
        return Saliency(photo or self.preview, self.prediction, self.refined(settings))


class AppState:
    def __init__(self, predictors: dict[str, Predictor], storage: Storage) -> None:
        self.predictors, self.storage = predictors, storage
        self._looks, self._backdrops = Recent(32), Recent(8)

    @contextmanager
    def upload(self, path: str) -> Iterator[Path]:
        """An uploaded file to read. Errors name it as the visitor did, without the server's folders."""
        file = Path(path)
        if not file.exists():
            raise SE2NetError(f"{file.name} is no longer on the server: add it again")
        with suppress(FileNotFoundError):
            self.storage.keep(file)
        try:
            yield file
        except SE2NetError as error:
            raise SE2NetError(str(error).replace(path, file.name)) from None

    def read(self, path: str) -> Photo:
        with self.upload(path) as file:
            return read_photo(file)

    def look(self, path: str, model: str) -> CachedPrediction:
        def make() -> CachedPrediction:
            predictor, photo = self.predictors[model], read_photo(path)
            square, start = predictor.preprocess(photo), time.perf_counter()
            (prediction,) = predictor.forward([square])
            seconds = time.perf_counter() - start
            return CachedPrediction(
                photo.size, photo.within(PREVIEW_SIDE), photo.within(REFINE_SIDE), prediction, seconds
            )

        with self.upload(path):
            return self._looks.get((path, model), make)

    def style(self, choices: Choices, preview: bool = False) -> Style:
        """A preview is never cropped, so that it lines up with the photo."""
        background: Photo | str | None = BLUR if choices.background == "Blurred" else None
        if choices.background == "Colour":
            background = choices.picked_colour()
        elif choices.background == "Picture" and (path := choices.picture):
            if preview:
                with self.upload(path) as file:
                    background = self._backdrops.get((path,), lambda: read_photo(file).within(PREVIEW_SIDE))
            else:
                background = self.read(path)
        return Style.from_options(background, choices.crop and not preview, choices.hard_threshold)

    def sweep(self) -> None:
        """Delete expired files, and what was computed from them."""
        self.storage.sweep()
        for cache in (self._looks, self._backdrops):
            cache.drop(lambda key: not Path(key[0]).exists())

    def start_sweeping(self) -> None:
        def forever() -> None:
            while True:
                time.sleep(SWEEP_SECONDS)
                with suppress(FileNotFoundError):  # a folder went while it was being listed
                    self.sweep()

        threading.Thread(target=forever, daemon=True).start()
