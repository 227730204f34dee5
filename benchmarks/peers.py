"""Write a peer's masks, for `se2net evaluate --predictions`."""

from pathlib import Path
from typing import Literal

import numpy as np
import onnxruntime
import typer
from rich.progress import track
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from se2net.image import Photo, is_image, read_photo, resample, to_uint8, write_image

# A peer's input side, and the mean and deviation that it expects.
INPUTS = {"isnet": (1024, 128 / 255, 256 / 255), "u2netp": (320, IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)}


class Peer:
    def __init__(self, name: str, path: Path) -> None:
        self.name, self.session = name, onnxruntime.InferenceSession(path)

    def prepare(self, photo: Photo) -> np.ndarray:
        side, mean, deviation = INPUTS[self.name]
        scaled = (photo.resized((side, side)).rgb / 255 - np.array(mean)) / np.array(deviation)
        return np.ascontiguousarray(scaled.transpose(2, 0, 1)[None], np.float32)

    def forward(self, batch: np.ndarray) -> np.ndarray:
        return self.session.run(None, {self.session.get_inputs()[0].name: batch})[0].squeeze()


def main(name: Literal["isnet", "u2netp"], onnx: Path, images: Path, out: Path, every: int = 1) -> None:
    peer = Peer(name, onnx)
    for path in track(sorted(filter(is_image, images.iterdir()))[::every]):
        photo = read_photo(path)
        mask = to_uint8(peer.forward(peer.prepare(photo)).clip(0, 1))
        write_image(resample(mask, photo.size), out / f"{path.stem}.png")


if __name__ == "__main__":
    typer.run(main)
