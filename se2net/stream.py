"""Many files through one predictor, in bounded memory, with reading and writing beside the network."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

from se2net.errors import SE2NetError
from se2net.image import MAX_PIXELS, Photo, read_photo
from se2net.prediction import Prediction
from se2net.predictor import Predictor

T = TypeVar("T")
R = TypeVar("R")
THREADS = min(os.cpu_count() or 1, 4)

Detected = tuple[Photo, Prediction] | SE2NetError


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, a few items ahead. Unlike `Executor.map` it does not take in all the items at once."""
    with ThreadPoolExecutor(THREADS) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) >= THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def detect_files(predictor: Predictor, paths: Iterable[Path]) -> Iterator[Detected]:
    """For each file in order, its photo and prediction, or the error that reading it raised."""

    def read(path: Path) -> tuple[Photo, np.ndarray] | SE2NetError:
        try:
            photo = read_photo(path)
        except SE2NetError as error:
            return SE2NetError(str(error))  # without the traceback, whose frames hold pixels
        return photo, predictor.preprocess(photo)

    batch: list[tuple[Photo, np.ndarray]] = []

    def flush() -> Iterator[Detected]:
        if batch:
            photos, inputs = zip(*batch, strict=True)
            batch.clear()
            yield from zip(photos, predictor.forward(inputs), strict=True)

    for item in in_threads(read, paths):
        if isinstance(item, SE2NetError):
            yield from flush()
            yield item
            continue
        batch.append(item)
        if len(batch) == predictor.batch_size or sum(photo.rgb.size // 3 for photo, _ in batch) > MAX_PIXELS:
            yield from flush()
    yield from flush()
