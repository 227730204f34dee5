"""Running the detail stage on overlapping tiles, only where a map is in doubt."""

from dataclasses import dataclass

import cv2
import numpy as np

from se2net.image.photo import Size
from se2net.runtime.runner import DetailForward

MARGIN = 8  # pixels round a tile's core: they have little context, so they fade out
CELL = 8  # doubt is tracked in squares of this side
CORE = 14  # cells a side. Larger tiles see more, and spend more on pixels far from the outline


@dataclass(frozen=True)
class Pass:
    """Where one run of the detail stage works."""

    size: Size  # of the picture
    core: Size  # of each tile, without its margin
    corners: np.ndarray  # (N, 2): the x and y of each core

    @property
    def pixels(self) -> int:
        """In all its cores."""
        return len(self.corners) * self.core[0] * self.core[1]


def one_tile(size: Size, doubt: np.ndarray) -> Pass:
    """Cover a bool grid of cells with a single tile, so that one decision holds for each doubtful area."""
    x, y, width, height = (cells * CELL for cells in cv2.boundingRect(doubt.view(np.uint8)))
    # Sides go up in steps, since each new shape costs the convolutions some milliseconds to prepare.
    width, height = (side + -(side + 2 * MARGIN) % 32 for side in (width, height))
    return Pass(size, (width, height), np.array([(x, y)]))


def small_tiles(size: Size, doubt: np.ndarray) -> Pass:
    """Cover a bool grid of cells with few square tiles, greedily from the top."""
    left = np.pad(doubt, ((0, CORE), (0, CORE)))
    corners = []
    for row in np.flatnonzero(doubt.any(1)).tolist():
        while left[row].any():
            first = int(left[row].argmax())
            start = max(first - CORE + 1, 0)
            per_column = left[row : row + CORE, start : first + CORE].sum(0)
            column = start + int(np.convolve(per_column, np.ones(CORE, int), "valid").argmax())
            # A tile that would hang over the picture's border moves inside it.
            y, x = (max(min(at, cells - CORE), 0) for at, cells in zip((row, column), doubt.shape, strict=True))
            left[y : y + CORE, x : x + CORE] = False
            corners.append((x * CELL, y * CELL))
    return Pass(size, (CORE * CELL, CORE * CELL), np.array(corners, int).reshape(-1, 2))


def run_tiles(forward: DetailForward, rgb: np.ndarray, logits: np.ndarray, tiles: Pass) -> np.ndarray:
    """Refine (H, W) logits on tiles. Each fades into its neighbours, and into the old logits where it has none."""
    if not len(tiles.corners):
        return logits
    width, height = (side + 2 * MARGIN for side in tiles.core)
    right, bottom = np.maximum(tiles.corners.max(0) + tiles.core - tiles.size, 0) + MARGIN
    rgb, logits = (cv2.copyMakeBorder(x, MARGIN, bottom, MARGIN, right, cv2.BORDER_REPLICATE) for x in (rgb, logits))
    windows = [np.s_[y : y + height, x : x + width] for x, y in tiles.corners]
    coarse = np.stack([logits[window] for window in windows])
    changes = forward(np.stack([rgb[window] for window in windows]), coarse) - coarse

    weight, total = np.outer(_weight(height), _weight(width)), np.zeros(logits.shape, np.float32)
    for window in windows:
        total[window] += weight
    for window, change in zip(windows, changes, strict=True):
        logits[window] += change * weight / np.maximum(total[window], 1)
    return logits[MARGIN:-bottom, MARGIN:-right]


def _weight(side: int) -> np.ndarray:
    """0 at a tile's border, 1 where its core starts, and more further in, so that overlaps blend gradually."""
    depth = np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5
    return (depth / MARGIN).astype(np.float32) ** 2
