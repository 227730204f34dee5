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


def distance_to(area: np.ndarray, exact: bool = False) -> np.ndarray:
    """Each pixel's distance to a bool area, as float32. Unless it is `exact`, it is off by up to 2%."""
    distance = cv2.distanceTransform((~area).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE if exact else 5)
    return distance.clip(max=1e6, out=distance)
