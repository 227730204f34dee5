"""Time a folder of real photos through Python and HTTP, in turns with ISNet. Each is seen once, so no cache helps."""

import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
import typer

import se2net
from benchmarks.common import print_times, server, timed
from benchmarks.peers import Peer
from benchmarks.speed import file_to_mask
from se2net.image import read_photo


def post(url: str, path: Path) -> None:
    httpx.post(f"{url}/cutout", files={"file": (path.name, path.read_bytes())}, timeout=60).raise_for_status()


def main(folder: Path, isnet: Path) -> None:
    """The first photo only warms up."""
    predictor, peer, seconds = se2net.load(), Peer("isnet", isnet), defaultdict(list)
    with tempfile.TemporaryDirectory() as temp, server(Path(temp)) as (url, _):
        for path in sorted(folder.iterdir()):
            jobs: dict[str, Callable[[], object]] = {
                "Python, to the mask": partial(file_to_mask, predictor, path),
                "HTTP, to a PNG cut-out": partial(post, url, path),
                "isnet: forward pass": partial(peer.forward, peer.prepare(read_photo(path))),
            }
            for name, job in jobs.items():
                seconds[name].append(timed(job, warm=False))
    print_times({name: times[1:] for name, times in seconds.items()})


if __name__ == "__main__":
    typer.run(main)
