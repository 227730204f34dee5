"""Full-size files, made only when someone asks for them."""

import io
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from se2net.batch import jobs as batch
from se2net.batch.outputs import Kind, Output, map_name
from se2net.cutout.compose import Style
from se2net.errors import SE2NetError
from se2net.figures import maps as pictures
from se2net.image import encode, write_image
from se2net.refine import Settings, refine
from se2net.result import Saliency
from se2net.server.choices import Choices
from se2net.server.panels import every_step
from se2net.server.state import AppState, CachedPrediction

MAX_BATCH = 100


def cutout(state: AppState, choices: Choices) -> str:
    return _full_size(state, choices, Output("cutout", choices.format, state.style(choices)))


def mask(state: AppState, choices: Choices) -> str:
    return _full_size(state, choices, Output("mask", style=Style(threshold=choices.hard_threshold)))


def figure(state: AppState, choices: Choices) -> str:
    photo, look = _chosen(state, choices)
    seen = look.small.to_srgb()
    rows = {
        branch: {step: pictures.shade(values, seen, choices.shading) for step, values in steps.items()}
        for branch, steps in every_step(choices, look).items()
    }
    write_image(pictures.figure(seen, rows), path := _named(state, photo, "figure.png"))
    return str(path)


def raw_maps(state: AppState, choices: Choices) -> str:
    """Every step's map at the working size: each as a PNG, and all as float32 in maps.npz."""
    photo, look = _chosen(state, choices)
    maps = {map_name(b, step): m for b, steps in every_step(choices, look).items() for step, m in steps.items()}
    np.savez_compressed(arrays := io.BytesIO(), allow_pickle=False, **maps)
    with ZipFile(path := _named(state, photo, "maps.zip"), "w") as archive:
        archive.writestr("maps.npz", arrays.getvalue())
        for name, values in maps.items():
            archive.writestr(f"{name}.png", encode(values))
    return str(path)


def mask_and_cutout(state: AppState, photo: str, model: str, settings: Settings) -> tuple[str, str]:
    picture = state.read(photo)
    prediction = state.predictors[model].predict_logits(picture)
    result = Saliency(picture, prediction, refine(picture, prediction, settings))
    return _written(state, photo, result, Output("mask")), _written(state, photo, result, Output("cutout"))


def many(
    state: AppState, choices: Choices, photos: list[str], kind: Kind, track: Callable[..., Iterable[batch.Outcome]]
) -> tuple[str | None, list[str]]:
    """A zip of results, if there are any, and lines that say how it went."""
    if not 0 < len(photos) <= MAX_BATCH:
        raise SE2NetError(f"add 1 to {MAX_BATCH} photos; `se2net predict` takes any number")
    output = Output(kind, choices.format, state.style(choices)) if kind == "cutout" else Output(kind)
    path, lines, done = state.storage.new_folder() / f"se2net-{kind}.zip", [], 0
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, ZipFile(path, "w") as archive:
        folder = Path(scratch).resolve()
        jobs = batch.plan({Path(photo): folder for photo in photos}, output)
        for job, failed, message in track(
            batch.run(state.predictors[choices.model], jobs, choices.settings(), output), len(jobs)
        ):
            done += not failed
            if message:
                lines.append(message.replace(str(job.source), job.source.name))
            for file in [] if failed else sorted(job.target.iterdir()) if job.target.is_dir() else [job.target]:
                archive.write(file, file.relative_to(folder))
                file.unlink()
    return str(path) if done else None, [f"{done} of {len(jobs)} done.", *lines]


def _chosen(state: AppState, choices: Choices) -> tuple[str, CachedPrediction]:
    if not choices.photo:
        raise SE2NetError("add a photo first")
    return choices.photo, state.look(choices.photo, choices.model)


def _full_size(state: AppState, choices: Choices, output: Output) -> str:
    photo, look = _chosen(state, choices)
    return _written(state, photo, look.result(choices.settings(), state.read(photo)), output)


def _written(state: AppState, photo: str, result: Saliency, output: Output) -> str:
    output.write(result, path := _named(state, photo, output.kind + output.suffix))
    return str(path)


def _named(state: AppState, photo: str, ending: str) -> Path:
    stem = Path(photo).stem.encode()[:200].decode(errors="ignore")  # a file's name has 255 bytes at most
    return state.storage.new_folder() / f"{stem}-{ending}"
