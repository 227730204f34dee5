"""Time each shipped model beside the peers, in turns, and then the command line."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import typer

import se2net
from benchmarks.common import write_photo
from benchmarks.peers import Peer
from se2net.batch import jobs as batch
from se2net.batch.outputs import Output
from se2net.hub import DEFAULT_MODEL, shipped
from se2net.image import read_photo
from se2net.predictor import Predictor
from se2net.refine import Settings


def in_turns(jobs: dict[str, Callable[[], object]], rounds: int) -> None:
    """Each turn is a run that warms the caches and one that is timed, after the last job's threads have idled."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            time.sleep(0.2)
            job()
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    for name, times in seconds.items():
        print(f"{name:48} median {median(times) * 1000:7.1f} ms ({min(times) * 1000:.1f} to {max(times) * 1000:.1f})")


def file_to_mask(predictor: Predictor, path: Path) -> object:
    return predictor.predict(path, crf=False).mask


def main(isnet: Path | None = None, u2netp: Path | None = None, rounds: int = 9, device: str | None = None) -> None:
    """The peers are given as ONNX files, and run on the CPU."""
    predictors = {name: se2net.load(name, device) for name in shipped()}
    with tempfile.TemporaryDirectory() as temp:
        small, large = write_photo(Path(temp, "s.jpg"), (400, 300)), write_photo(Path(temp, "l.jpg"), (4000, 3000))
        jobs: dict[str, Callable[[], object]] = {}
        for name, predictor in predictors.items():
            jobs[f"{name}: 400 px file to mask"] = partial(file_to_mask, predictor, small)
            for count in sorted({1, predictor.batch_size}):
                squares = [predictor.preprocess(read_photo(small))] * count
                jobs[f"{name}: forward pass, batch of {count}"] = partial(predictor.forward, squares)
        for name, path in (("isnet", isnet), ("u2netp", u2netp)):
            if path:
                peer = Peer(name, path)
                jobs[f"{name}: forward pass"] = partial(peer.forward, peer.prepare(read_photo(small)))
        in_turns(jobs, rounds)

        work = [batch.Job(large, Path(temp, "out.png"))]
        cut = partial(batch.run, predictors[DEFAULT_MODEL], work, Settings.from_options(None, False), Output())
        ask = partial(subprocess.check_output, [sys.executable, "-m", "se2net", "--help"])
        in_turns({"12 megapixels, JPEG to PNG cut-out": lambda: list(cut()), "se2net --help": ask}, 3)


if __name__ == "__main__":
    typer.run(main)
