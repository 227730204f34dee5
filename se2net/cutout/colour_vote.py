"""A colour model of the whole photo, for hair and gaps. The detail network sees only what lies near a pixel."""

import cv2
import numpy as np

from se2net.image.maps import sigmoid

BINS = 24  # for each of red, green and blue
CELLS = 3  # along each side of the photo: near samples count for more
SURE_LOGIT = 4  # past this, a pixel is a sample of its side
WEIGHT = 3  # the most that a logit moves
HINT_LOGIT = -3  # no vote pushes under this: at the map's size, a chain has much the background's colour
BALANCE = 0.5  # at 0 every sample counts the same, and at 1 both sides do, whatever their areas


def with_colour_vote(rgb: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Move each logit towards the side, sure object or sure background, on which its pixel's colour is commoner.

    `rgb` is uint8, at the size of `logits`. The samples go into a bilateral grid (Chen et al., SIGGRAPH 2007).
    """
    red, green, blue = cv2.split(rgb.astype(np.int32) * BINS // 256)
    down, across = (np.linspace(0, CELLS - 1, side, dtype=np.float32) for side in logits.shape)
    # The grid's five axes are laid out as one picture, so that `remap` interpolates between cells.
    axes, picture = (BINS, BINS, CELLS, BINS, CELLS), (BINS * BINS * CELLS, BINS * CELLS)
    rows = ((red * BINS + green) * CELLS).astype(np.float32) + down[:, None]
    columns = (blue * CELLS).astype(np.float32) + across
    nearest = (rows.round() * picture[1] + columns.round()).astype(np.intp).ravel()

    def density(weights: np.ndarray) -> np.ndarray:
        counts = np.bincount(nearest, weights.ravel(), np.prod(axes)).astype(np.float32).reshape(axes)
        for axis, sigma in enumerate((0.5, 0.5, 0.8, 0.5, 0.8)):
            counts = _smoothed(counts, axis, sigma)
        return counts.reshape(picture)

    front, back = (density(sigmoid(side * logits - SURE_LOGIT)) for side in (1, -1))
    front *= (back.sum() / front.sum()) ** BALANCE
    votes = cv2.remap((front - back) / (front + back + 0.2), columns, rows, cv2.INTER_LINEAR)
    return np.maximum(logits + WEIGHT * cv2.GaussianBlur(votes, (0, 0), 0.7), logits.clip(max=HINT_LOGIT))


def _smoothed(grid: np.ndarray, axis: int, sigma: float) -> np.ndarray:
    """A Gaussian filter of three taps along one axis. After a matrix product, BLAS's threads would spin for 0.1 s."""
    turned = grid.swapaxes(0, axis)
    rows = cv2.GaussianBlur(turned.reshape(len(turned), -1), (1, 3), sigma, borderType=cv2.BORDER_REFLECT)
    return rows.reshape(turned.shape).swapaxes(0, axis)
