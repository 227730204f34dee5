"""Peak memory of `se2net predict`: on very large photos, and along a folder of many."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import typer

from benchmarks.common import write_photo


def predict(source: Path, model: str) -> None:
    out, start = source.with_name(f"{source.stem}-out"), time.perf_counter()
    seen: dict[int, int] = {}
    process = psutil.Popen(
        [sys.executable, "-m", "se2net", "predict", source, "-o", out, "--model", model], stderr=subprocess.DEVNULL
    )
    peak = 0
    while process.poll() is None:
        resident = process.memory_info().rss
        peak = max(peak, resident)
        if out.exists() and resident:
            seen.setdefault(len(os.listdir(out)) // 200 * 200, resident)
        time.sleep(0.02)
    print(f"{source.name}: exit {process.returncode}, {time.perf_counter() - start:.1f} s, peak {peak / 1e9:.2f} GB")
    if source.is_dir():
        print("  GB after each 200 files:", {done: round(size / 1e9, 2) for done, size in seen.items() if done})


def main(model: str = "dinov2", files: int = 1000) -> None:
    with tempfile.TemporaryDirectory() as temp:
        for size in ((400, 300), (8000, 6000), (12_000, 10_000)):
            predict(write_photo(Path(temp, f"{size[0] * size[1] // 10**6}-megapixels.jpg"), size), model)
        (folder := Path(temp, f"{files}-files")).mkdir()
        photo = write_photo(Path(temp, "small.jpg"), (400, 300))
        for i in range(files):
            shutil.copy(photo, folder / f"{i}.jpg")
        predict(folder, model)


if __name__ == "__main__":
    typer.run(main)
