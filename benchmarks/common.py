"""What the benchmarks share: photos to work on, and a server of their own."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from se2net.files import EXAMPLES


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
