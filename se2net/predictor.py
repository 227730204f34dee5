"""A checkpoint on a device. It keeps nothing about any photo, so a server can share it."""

import os
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from se2net.errors import SE2NetError
from se2net.image import Photo, Source, read_photo
from se2net.model import SE2Net
from se2net.prediction import Prediction
from se2net.refine import Settings, refine
from se2net.result import Saliency
from se2net.runtime.cuda import CudaForward, Forward
from se2net.runtime.optimise import optimise_for_inference


def pick_device(name: str | torch.device | None) -> torch.device:
    """The named device if it is present; with no name, CUDA, else Apple's MPS, else the CPU."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [kind for kind, found in present.items() if found]
    kind, _, index = str(name or usable[0]).partition(":")
    if kind not in usable or (index and index not in map(str, range(max(torch.cuda.device_count(), 1)))):
        raise SE2NetError(f"device {str(name)!r} is not available: this computer has {', '.join(usable)}")
    return torch.device(name or kind)


class Predictor:
    def __init__(self, network: SE2Net, device: str | torch.device | None = None) -> None:
        """`network` is rebuilt for inference, and cannot be trained or saved afterwards."""
        self.config = network.config
        self.device = pick_device(device)
        self.batch_size = 16 if self.device.type == "cuda" else 1  # a CPU gains nothing from batches
        self._forward: Forward = partial(_logits, optimise_for_inference(network, self.device), self.device)
        if self.device.type == "cuda":
            # ZeroGPU runs calls in short-lived processes, which would each record the graph again.
            self._forward = CudaForward(self._forward, self.device, graphs=not os.getenv("SPACES_ZERO_GPU"))

    def predict(self, image: Source, crf: bool | None = None, edge_guided: bool = False) -> Saliency:
        """Find the salient object in a path, a PIL image or an RGB array.

        `crf` is on by default where the `crf` extra is installed.
        """
        settings = Settings.from_options(crf, edge_guided)
        photo = read_photo(image)
        prediction = self.predict_logits(photo)
        return Saliency(photo, prediction, refine(photo, prediction, settings))

    def predict_logits(self, photo: Photo) -> Prediction:
        return self.forward([self.preprocess(photo)])[0]

    def preprocess(self, photo: Photo) -> np.ndarray:
        """The network's input: the photo stretched to a square of sRGB uint8."""
        return photo.resized((self.config.size, self.config.size)).to_srgb()

    def forward(self, inputs: Sequence[np.ndarray]) -> list[Prediction]:
        """One forward pass over prepared inputs. Arrays go in and come out, as a ZeroGPU worker needs."""
        with torch.inference_mode():
            batch = torch.from_numpy(np.stack(inputs))
            logits = {branch: maps.cpu().numpy() for branch, maps in self._forward(batch).items()}
        return [Prediction({branch: maps[i] for branch, maps in logits.items()}) for i in range(len(inputs))]


def _logits(network: SE2Net, device: torch.device, pixels: torch.Tensor) -> dict[str, torch.Tensor]:
    return network(pixels.to(device).permute(0, 3, 1, 2) / 255)
