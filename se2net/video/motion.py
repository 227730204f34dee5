"""How a frame's pixels moved since the frame before, and how well they still match."""

from dataclasses import dataclass

import cv2
import numpy as np

from se2net.image.photo import Size

MATCH_LEVELS = 14  # a pixel whose colour changed by this much, after the motion, is trusted about a third
LOST_TRUST = 0.2  # under this, a pixel has no match in the frame before
JUMP_SHARE = 0.35  # with this share of its pixels unmatched, a frame may hold anything anywhere
CUT_DISTANCE = 0.2  # such a frame begins a new scene if its histogram of colours is this far from the last one's
_TRUST = np.exp(-((np.arange(256, dtype=np.float32) / MATCH_LEVELS) ** 2))


@dataclass(frozen=True)
class Motion:
    flow: np.ndarray  # (H, W, 2): from each pixel to where it was in the frame before
    trust: np.ndarray  # (H, W) in 0..1: how well it matches what was there
    is_jump: bool
    is_cut: bool

    @classmethod
    def between(cls, before: np.ndarray, now: np.ndarray) -> "Motion":
        """Measure it between two small RGB frames, with DIS optical flow (Kroeger et al., ECCV 2016)."""
        # DIS needs some room, so the tiniest animations are padded.
        height, width = now.shape[:2]
        padding = (0, max(64 - height, 0)), (0, max(64 - width, 0))
        greys = [np.pad(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), padding, "edge") for rgb in (now, before)]
        finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        finder.setFinestScale(1)
        flow = np.ascontiguousarray(finder.calc(greys[0], greys[1], None)[:height, :width])  # type: ignore[call-overload]
        trust = trust_in(carried(before, places(flow, (width, height))), now)
        is_jump = bool((trust < LOST_TRUST).mean() > JUMP_SHARE)
        is_cut = is_jump and distance(histogram(before), histogram(now)) > CUT_DISTANCE
        trust = cv2.erode(trust, np.ones((3, 3), np.uint8))  # a sliver between changed pixels matches by chance
        return cls(flow, trust, is_jump, is_cut)

    def carry(self, values: np.ndarray) -> np.ndarray:
        """Move a map of the frame before, of the flow's size, to where its pixels are now."""
        return carried(values, places(self.flow, (values.shape[1], values.shape[0])))


def places(flow: np.ndarray, size: Size) -> np.ndarray:
    """For each pixel of a frame at that size, its (x, y) in the frame before."""
    scale = np.array(size, np.float32) / np.array(flow.shape[1::-1], np.float32)
    found = cv2.resize(flow * scale, size)
    found[..., 0] += np.arange(size[0], dtype=np.float32)
    found[..., 1] += np.arange(size[1], dtype=np.float32)[:, None]
    return found


def carried(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(values, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def trust_in(moved: np.ndarray, now: np.ndarray) -> np.ndarray:
    """From 0 to 1, how well a moved RGB frame matches the new one round each pixel. Averaging discounts noise."""
    difference = cv2.absdiff(cv2.blur(moved, (3, 3)), cv2.blur(now, (3, 3)))
    return cv2.LUT(cv2.transform(difference, np.full((1, 3), 1 / 3)), _TRUST)


def histogram(rgb: np.ndarray, area: np.ndarray | None = None) -> np.ndarray:
    """The shares of the colours in a frame, or in a bool area of it."""
    counts = cv2.calcHist([rgb], [0, 1, 2], None if area is None else area.view(np.uint8), [8, 8, 8], [0, 256] * 3)
    return counts / counts.sum()


def distance(first: np.ndarray, second: np.ndarray) -> float:
    """The Hellinger distance between histograms, from 0 to 1."""
    return cv2.compareHist(first, second, cv2.HISTCMP_HELLINGER)
