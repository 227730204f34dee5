"""Small operations on single-channel maps."""

import cv2
import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))


def to_logits(region: np.ndarray) -> np.ndarray:
    region = region.clip(1e-4, 1 - 1e-4)
    return np.log(region / (1 - region))


def disc(radius: int) -> np.ndarray:
    """A round structuring element."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
