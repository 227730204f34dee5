"""Things that several test files make."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from PIL import Image

from se2net.model import Config, SE2Net

ROOT = Path(__file__).parent.parent
ASTRONAUT, CAT, COFFEE = (ROOT / "examples" / f"{name}.jpg" for name in ("astronaut", "cat", "coffee"))
TINY = Config(
    "mobilenetv3_small_050",
    size=64,
    feature_width=16,
    first_width=16,
    first_hidden=16,
    later_width=16,
    later_kernel=3,
    fusion_width=8,
    subpixel=4,
)


def tiny(**changes):
    """An untrained network that calls everything salient."""
    torch.manual_seed(0)
    network = SE2Net(replace(TINY, **changes)).eval()
    network.fusions["region"][-1].bias.data.fill_(3)
    return network


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image)


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def disc(size, centre, radius):
    y, x = np.mgrid[: size[1], : size[0]]
    return np.hypot(x - centre[0], y - centre[1]) < radius


def write_discs(root, count):
    """A data set of bright discs on dark noise, in pictures of several sizes."""
    rng = np.random.default_rng(0)
    for folder in ("images", "masks"):
        (root / folder).mkdir(parents=True)
    for i in range(count):
        width, height = rng.integers(60, 100, 2)
        mask = disc((width, height), rng.uniform(20, 45, 2), rng.uniform(14, 24))
        rgb = rng.integers(0, 90, (height, width, 3)) + mask[..., None] * rng.integers(110, 165, 3)
        Image.fromarray(rgb.astype(np.uint8)).save(root / "images" / f"{i:03}.jpg")
        Image.fromarray(mask).save(root / "masks" / f"{i:03}.png")
    return root


@contextmanager
def served(folder, *arguments, cwd=ROOT, env=None):
    """A server in its own process. It must end with no crash in its log, and leave no files."""
    log, temp = folder / "server.log", folder / "temp"
    temp.mkdir(exist_ok=True)
    env = os.environ | {"GRADIO_TEMP_DIR": str(temp), "PYTHONUNBUFFERED": "1"} | (env or {})
    with log.open("w") as file:
        process = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=cwd, env=env, stdout=file, stderr=file)
    try:
        deadline = time.time() + 240
        while not (found := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
            assert process.poll() is None and time.time() < deadline, log.read_text()
            time.sleep(0.2)
        yield SimpleNamespace(url=found[0], temp=temp, log=log, process=process)
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()
    refusals = log.read_text().count("\ngradio.exceptions.Error: ")  # Gradio logs its own checks of an API call
    assert log.read_text().count("Traceback") == refusals, log.read_text()
    assert not list(temp.glob("se2net-*"))
