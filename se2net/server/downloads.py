"""Full-size files, made only when someone asks for them."""

import io
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from se2net.batch.outputs import Output, map_name
from se2net.files import atomic_write
from se2net.image import encode
from se2net.result import Saliency
from se2net.server.choices import Choices
from se2net.server.state import AppState


def cutout(state: AppState, choices: Choices) -> str:
    output = state.output(choices, "cutout")
    return _stored(state, choices.photo, f"cutout{output.suffix}", output.encode(state.result(choices)))


def mask(state: AppState, choices: Choices) -> str:
    return _stored(state, choices.photo, "mask.png", state.output(choices, "mask").encode(state.result(choices)))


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


def _stored(state: AppState, photo: str | None, ending: str, data: bytes) -> str:
    stem = Path(photo or "").stem.encode()[:150].decode(errors="ignore")  # a file's name has 255 bytes at most
    path = state.storage.new_folder() / f"{stem}-{ending.replace('/', '-')[-80:]}"
    atomic_write(path, data)
    return str(path)
