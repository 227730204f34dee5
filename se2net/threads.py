"""Work on several photos or frames at once, in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import islice
from typing import TypeVar

import cv2

T = TypeVar("T")
R = TypeVar("R")
# Unlike os.cpu_count, these keep to the process's affinity, a container's CPU quota and OPENCV_FOR_THREADS_NUM.
CORES = min(cv2.getNumberOfCPUs(), cv2.getNumThreads())
THREADS = min(CORES, 4)


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, a few items ahead. Unlike `Executor.map` it does not take in all the items at once."""
    with ThreadPoolExecutor(THREADS) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(copy_context().run, work, item))  # ZeroGPU finds its visitor in the context
            if len(running) >= THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def ahead(items: Iterable[T]) -> Generator[T, None, None]:
    """Make each item in another thread, while the caller works on the one before it."""
    rest, context = iter(items), copy_context()

    def take_one() -> list[T]:
        return context.run(list, islice(rest, 1))

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(take_one)
        while taken := coming.result():
            coming = pool.submit(take_one)
            yield taken[0]
