"""How well alpha follows the true outline. Only pixels near that outline count, so a wrong object does not."""

import cv2
import numpy as np

from se2net.image.maps import disc

BAND, TOLERANCE = 0.02, 0.002  # shares of the longer side


class Outline:
    """One true mask's outline, for scoring several maps against it."""

    def __init__(self, truth: np.ndarray) -> None:
        """`truth` is (H, W) uint8, and may be soft."""
        side = max(truth.shape)
        self.truth, self.line = truth, _line(truth)
        self.band = cv2.distanceTransform(1 - self.line, cv2.DIST_L2, 5) <= BAND * side
        self.tolerance = disc(max(round(TOLERANCE * side), 1))
        self.near = cv2.dilate(self.line, self.tolerance)

    def measure(self, alpha: np.ndarray) -> dict[str, np.ndarray]:
        """Band MAE is the mean error in the band. Boundary F is the F1 of the two outlines, within the tolerance."""
        if not self.line.any():
            return {}
        line = _line(alpha) & self.band
        precision = np.count_nonzero(line & self.near) / max(int(line.sum()), 1)
        recall = np.count_nonzero(self.line & cv2.dilate(line, self.tolerance)) / np.count_nonzero(self.line)
        return {
            "band_mae": np.array(cv2.absdiff(alpha, self.truth)[self.band].mean() / 255),
            "boundary_f": np.array(2 * precision * recall / max(precision + recall, 1e-9)),
        }


def _line(levels: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx((levels > 127).astype(np.uint8), cv2.MORPH_GRADIENT, disc(1))
