"""Full-size files, made only when someone asks for them."""

import io
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from se2net.batch.jobs import Job, plan, write_results
from se2net.batch.outputs import Output, map_name
from se2net.cutout.selection import Selection
from se2net.cutout.style import Style
from se2net.errors import SE2NetError
from se2net.files import atomic_write
from se2net.image import encode
from se2net.options import Kind
from se2net.result import Saliency
from se2net.server.choices import Choices
from se2net.server.state import AppState
from se2net.settings import Request

MAX_BATCH = 100


def cutout(state: AppState, choices: Choices) -> str:
    output = _output(state, choices, "cutout")
    return _stored(state, choices.photo, f"cutout{output.suffix}", output.encode(state.result(choices)))


def mask(state: AppState, choices: Choices) -> str:
    return _stored(state, choices.photo, "mask.png", _output(state, choices, "mask").encode(state.result(choices)))


def figure(state: AppState, choices: Choices) -> str:
    sheet = encode(np.asarray(state.result(choices).figure(choices.shading)))
    return _stored(state, choices.photo, f"{choices.model}-figure.png", sheet)


def raw_maps(state: AppState, choices: Choices) -> str:
    """Zip the maps that led to the result, at the working size: each as a PNG, and all as float32 in maps.npz."""
    result = state.result(choices)
    maps = {map_name(branch, step): m for branch, steps in result.working_maps().items() for step, m in steps.items()}
    np.savez_compressed(arrays := io.BytesIO(), allow_pickle=False, **maps)
    with ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("settings.txt", result.describe() + "\n")
        archive.writestr("maps.npz", arrays.getvalue())
        for name, values in maps.items():
            archive.writestr(f"{name}.png", encode(values))
    return _stored(state, choices.photo, f"{choices.model}-maps.zip", file.getvalue())


def mask_and_cutout(state: AppState, photo: str, result: Saliency) -> tuple[str, str]:
    return (
        _stored(state, photo, "mask.png", Output("mask").encode(result)),
        _stored(state, photo, "cutout.png", Output("cutout").encode(result)),
    )


def many(state: AppState, choices: Choices, photos: list[str], kind: Kind) -> Iterator[tuple[str | None, str]]:
    """Yield a report after each photo, and at the end the zip of results, if there are any."""
    if not 0 < len(photos) <= MAX_BATCH:
        raise SE2NetError(f"add 1 to {MAX_BATCH} photos; `se2net predict` takes any number")
    output, folder = _output(state, choices, kind), state.storage.new_folder()
    request = Request(replace(choices.settings(), selection=Selection(largest=choices.largest)))
    jobs = plan({Path(photo): folder for photo in photos}, output.suffix)
    path, lines, done, writing = folder / f"se2net-{kind}.zip", [], 0, threading.Lock()

    with state.storage.hold(folder, *(job.source for job in jobs)):
        with ZipFile(path, "w") as archive:

            def write(job: Job, target: Path, data: bytes) -> None:
                with writing:
                    archive.writestr(target.relative_to(folder).as_posix(), data)

            yield None, f"Working on {len(jobs)} photos…"
            results = state.predictor(choices.model).run_many((job.source for job in jobs), request)
            for count, (job, failed, messages) in enumerate(write_results(jobs, results, output, write), 1):
                done += not failed
                lines += [message.replace(str(job.source), job.source.name) for message in messages]
                yield None, "\n".join([f"Working: {count} of {len(jobs)}…", *lines])
        yield str(path) if done else None, "\n".join([f"{done} of {len(jobs)} done.", *lines])


def _output(state: AppState, choices: Choices, kind: Kind) -> Output:
    if kind == "cutout":
        return Output(kind, choices.format, state.style(choices), choices.file_quality)
    return Output(kind, style=Style(threshold=choices.hard_threshold if kind == "mask" else None))


def _stored(state: AppState, photo: str | None, ending: str, data: bytes) -> str:
    stem = Path(photo or "").stem.encode()[:150].decode(errors="ignore")  # a file's name has 255 bytes at most
    path = state.storage.new_folder() / f"{stem}-{ending.replace('/', '-')[-80:]}"
    atomic_write(path, data)
    return str(path)
