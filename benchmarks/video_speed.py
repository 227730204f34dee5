"""A clip from file to file: its time in turns with ISNet's forward pass, and its peak memory at two lengths."""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from statistics import median

import psutil
import typer

import se2net
from benchmarks.common import timed
from benchmarks.peers import Peer
from se2net.video.clip import Frame, open_clip
from se2net.video.encode import write_video

cli = typer.Typer(add_completion=False)


def excerpt(source: Path, target: Path, frames: int, repeats: int = 1) -> Path:
    """Write a clip's first frames as a silent MP4, over and over."""
    clip = replace(open_clip(source), has_sound=False)
    photos = chain.from_iterable(repeat([frame.photo for frame in islice(clip.frames(), frames)], repeats))
    with target.open("w+b") as file:
        write_video(
            (Frame(photo, Fraction(n, 25), Fraction(n + 1, 25)) for n, photo in enumerate(photos)), file, "mp4", clip
        )
    return target


@cli.command()
def speed(clips: list[Path], isnet: Path, frames: int = 24) -> None:
    """Time each clip's first frames to a transparent WebM."""
    peer, predictors = Peer("isnet", isnet), {name: se2net.load(name) for name in ("dinov2", "mobile")}
    rows: dict[str, list[tuple[float, float]]] = {name: [] for name in predictors}
    with tempfile.TemporaryDirectory() as temp:
        for source in clips:
            short, photo = excerpt(source, Path(temp, "in.mp4"), frames), next(open_clip(source).frames()).photo
            for name, predictor in predictors.items():
                predictor.predict(photo)
                ours = timed(partial(predictor.save_clip, short, Path(temp, "out.webm")), warm=False) / frames
                rows[name].append((ours, timed(partial(peer.forward, peer.prepare(photo)), warm=True) / ours))
                print(source.name, name, "{:.3f} s a frame, {:.1f} frames in ISNet's time".format(*rows[name][-1]))
    for name, row in rows.items():
        print(
            name, "median: {:.3f} s a frame, {:.1f} frames in ISNet's time".format(*map(median, zip(*row, strict=True)))
        )


@cli.command()
def memory(clip: Path, frames: int = 24, format: str = "webm", model: str = "dinov2") -> None:
    """Run `se2net predict` on a clip's first frames, and on ten times as many."""
    with tempfile.TemporaryDirectory() as temp:
        for repeats in (1, 10):
            source = excerpt(clip, Path(temp, f"{repeats}.mp4"), frames, repeats)
            line = ["predict", source, "--model", model, "-o", Path(temp, f"{repeats}-out.{format}")]
            process, peak = psutil.Popen([sys.executable, "-m", "se2net", *line], stderr=subprocess.DEVNULL), 0
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.02)
            print(f"{frames * repeats} frames: exit {process.returncode}, peak {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    cli()
