"""What the benchmarks share: a stopwatch, photos to work on, and a server of their own."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from PIL import Image

from se2net.files import EXAMPLES


def timed(job: Callable[[], object], warm: bool) -> float:
    """A job's seconds, once the last job's threads have idled. With `warm`, an untimed run fills the caches first."""
    time.sleep(0.2)
    if warm:
        job()
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def print_times(seconds: Mapping[str, Sequence[float]]) -> None:
    for name, times in seconds.items():
        print(f"{name:48} median {median(times) * 1000:7.1f} ms ({min(times) * 1000:.1f} to {max(times) * 1000:.1f})")


def write_photo(path: Path, size: tuple[int, int], example: str = "astronaut") -> Path:
    """An example at another size, with fresh grain: it compresses as a camera's photo does, and no cache has it."""
    rgb = np.asarray(Image.open(EXAMPLES / f"{example}.jpg").resize(size, Image.Resampling.BICUBIC))
    grain = np.random.default_rng().integers(0, 9, rgb.shape[:2], np.uint8)
    Image.fromarray(cv2.add(rgb, cv2.merge([grain] * 3))).save(path, quality=92)
    return path


@contextmanager
def server(temp: Path) -> Iterator[tuple[str, int]]:
    """`se2net app` on 127.0.0.1: its URL and its process id."""
    line = [sys.executable, "-u", "-m", "se2net", "app", "--host", "127.0.0.1"]
    env = os.environ | {"GRADIO_TEMP_DIR": str(temp)}
    with subprocess.Popen(line, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield next(found[0] for text in process.stdout if (found := re.search(r"http://\S+", text))), process.pid
        finally:
            process.terminate()
