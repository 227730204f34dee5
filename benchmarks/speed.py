"""Time each shipped model and the command line beside the peers, in turns."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import typer

import se2net
from benchmarks.common import print_times, timed, write_photo
from benchmarks.peers import Peer
from se2net.hub import DEFAULT_MODEL, shipped
from se2net.image import read_photo
from se2net.predictor import Predictor


def in_turns(jobs: dict[str, Callable[[], object]], rounds: int) -> None:
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            seconds[name].append(timed(job, warm=True))
    print_times(seconds)


def file_to_mask(predictor: Predictor, path: Path, detail: bool = True) -> object:
    return predictor.predict(path, detail=detail).mask


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "se2net", *map(str, arguments)], check=True, capture_output=True)


def main(isnet: Path | None = None, u2netp: Path | None = None, rounds: int = 9, device: str | None = None) -> None:
    """The peers are given as ONNX files, and run on the CPU."""
    predictors = {name: se2net.load(name, device) for name in shipped()}
    with tempfile.TemporaryDirectory() as temp:
        small, medium, large = (
            write_photo(Path(temp, f"{width}.jpg"), (width, width * 3 // 4)) for width in (400, 1632, 4000)
        )
        default, jobs = predictors[DEFAULT_MODEL], dict[str, Callable[[], object]]()
        for name, predictor in predictors.items():
            jobs[f"{name}: 400 px file to mask, no detail"] = partial(file_to_mask, predictor, small, False)
            jobs[f"{name}: 2 megapixel file to mask"] = partial(file_to_mask, predictor, medium)
            if (count := predictor.runner.batch_size) > 1:
                squares = [predictor.preprocess(read_photo(small))] * count
                jobs[f"{name}: forward pass, batch of {count}"] = partial(predictor.forward, squares)
        jobs[f"{DEFAULT_MODEL}: 400 px file to mask"] = partial(file_to_mask, default, small)
        jobs[f"{DEFAULT_MODEL}: 12 megapixel file to PNG"] = lambda: default.predict(large).save(Path(temp, "out.png"))
        for name, path in (("isnet", isnet), ("u2netp", u2netp)):
            if path:
                peer = Peer(name, path)
                jobs[f"{name}: forward pass"] = partial(peer.forward, peer.prepare(read_photo(small)))
        jobs["se2net predict, 2 megapixels, from a cold shell"] = partial(command, "predict", medium, "-o", "-")
        jobs["se2net --help"] = partial(command, "--help")
        in_turns(jobs, rounds)


if __name__ == "__main__":
    typer.run(main)
