"""The field's scores for saliency maps, as PySODMetrics defines them."""

from collections import Counter
from collections.abc import Mapping

import cv2
import numpy as np

BETA_SQUARED = 0.3
EPS = np.spacing(1)
TITLES = {
    "max_f": "max F",
    "max_f_of_mean_pr": "F of mean P, R",
    "mae": "MAE",
    "max_e": "max E",
    "mean_e": "mean E",
    "iou": "IoU",
    "s": "S",
    "weighted_f": "weighted F",
    "band_mae": "band MAE",
    "boundary_f": "boundary F",
}


def measure(levels: np.ndarray, truth: np.ndarray, structural: bool = True) -> dict[str, np.ndarray]:
    """One (H, W) uint8 map against its (H, W) bool truth. As is usual, the map is stretched to 0..1 first.

    `structural` adds the S-measure and weighted F, which take far longer than the rest.
    """
    values = np.arange(256) / 255
    low, high = values[levels.min()], values[levels.max()]
    if high > low:
        values = ((values - low) / (high - low)).clip(0, 1)
    inside = np.bincount(levels[truth], minlength=256)
    outside = np.bincount(levels.ravel(), minlength=256) - inside
    # Pixels at or above each threshold, from 255 down to 0.
    bins = (values * 255).astype(np.uint8)
    tp, fp = (np.bincount(bins, counts, 256)[::-1].cumsum() for counts in (inside, outside))
    precision, recall = tp / (tp + fp).clip(1), tp / max(tp[-1], 1)
    union = inside.sum() + outside[128:].sum()  # IoU cuts the map at one half, unstretched
    scores = {
        "mae": (inside @ (1 - values) + outside @ values) / truth.size,
        "iou": inside[128:].sum() / union if union else np.array(1.0),
        "precision": precision,
        "recall": recall,
        "f": f_measure(precision, recall),
        "e": e_measure(tp, fp),
    }
    if structural:
        scaled = values[levels]
        scores |= {"s": np.array(s_measure(scaled, truth)), "weighted_f": np.array(weighted_f(scaled, truth))}
    return scores


class Scores:
    """Running means of what `measure` gives, over a data set."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._sums: dict[str, np.ndarray] = {}

    def add(self, scores: Mapping[str, np.ndarray]) -> None:
        self._counts.update(scores.keys())
        for name, score in scores.items():
            self._sums[name] = self._sums.get(name, 0) + score

    def mean(self, name: str) -> np.ndarray:
        """The mean of one score. "precision", "recall", "f" and "e" are curves over 256 thresholds."""
        return self._sums[name] / self._counts[name]

    def summary(self) -> dict[str, float]:
        scores = {
            "max_f": self.mean("f").max(),
            "max_f_of_mean_pr": f_measure(self.mean("precision"), self.mean("recall")).max(),
            "max_e": self.mean("e").max(),
            "mean_e": self.mean("e").mean(),
        }
        scores |= {name: self.mean(name) for name in TITLES if name in self._sums}
        return {name: float(score) for name, score in scores.items()}


def f_measure(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return (1 + BETA_SQUARED) * precision * recall / (BETA_SQUARED * precision + recall).clip(EPS)


def e_measure(tp: np.ndarray, fp: np.ndarray) -> np.ndarray:
    """Enhanced alignment (Fan et al., IJCAI 2018) at each threshold, from the counts of its four kinds of pixel."""
    salient, size, predicted = tp[-1], tp[-1] + fp[-1], tp + fp
    if salient in (0, size):
        return (predicted if salient else size - predicted) / max(size - 1, 1)
    total = np.zeros(len(tp))
    kinds = {(1, 1): tp, (1, 0): fp, (0, 1): salient - tp, (0, 0): size - salient - fp}
    for (said, true), pixels in kinds.items():
        a, b = said - predicted / size, true - salient / size
        total += pixels * (2 * a * b / (a**2 + b**2 + EPS) + 1) ** 2 / 4
    return total / (size - 1)


def s_measure(values: np.ndarray, truth: np.ndarray) -> float:
    """Structure measure (Fan et al., ICCV 2017): the mean of an object term and a four-quadrant term."""
    share = truth.mean()
    if share in (0, 1):
        return values.mean() if share else 1 - values.mean()
    objects = share * _uniformity(values[truth]) + (1 - share) * _uniformity(1 - values[~truth])
    y, x = (round(axis.mean()) + 1 for axis in np.nonzero(truth))
    quadrants = [(rows, columns) for rows in np.s_[:y, y:] for columns in np.s_[:x, x:]]
    regions = sum(truth[q].size * _similarity(values[q], truth[q]) for q in quadrants if truth[q].size) / truth.size
    return max((objects + regions) / 2, 0)


def _uniformity(values: np.ndarray) -> float:
    mean, spread = values.mean(), values.std(ddof=1) if values.size > 1 else 0
    return 2 * mean / (mean**2 + 1 + spread + EPS)


def _similarity(values: np.ndarray, truth: np.ndarray) -> float:
    x, y = values.mean(), truth.mean()
    dx, dy, n = values - x, truth - y, values.size - 1 + EPS
    above = 4 * x * y * (dx * dy).sum() / n
    below = (x**2 + y**2) * ((dx**2).sum() + (dy**2).sum()) / n
    return above / (below + EPS) if above else float(below == 0)


def weighted_f(values: np.ndarray, truth: np.ndarray) -> float:
    """Weighted F (Margolin et al., CVPR 2014), with β = 1."""
    from scipy.ndimage import distance_transform_edt  # slow to import, and only this needs it

    if not truth.any():
        return 0.0
    distance, nearest = distance_transform_edt(~truth, return_indices=True)
    error = np.abs(values - truth)
    around = cv2.GaussianBlur(error[tuple(nearest)], (7, 7), 5, borderType=cv2.BORDER_CONSTANT)
    missed = np.minimum(error, around)[truth]
    fp = (error[~truth] * (2 - np.exp2(distance[~truth] / -5))).sum()
    tp, recall = missed.size - missed.sum(), 1 - missed.mean()
    precision = tp / (tp + fp + EPS)
    return 2 * precision * recall / (precision + recall + EPS)
