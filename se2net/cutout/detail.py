"""From a coarse region map to alpha at the photo's size: the detail stage, coarse to fine."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Protocol

import cv2
import numpy as np

from se2net.cutout.colour_vote import with_colour_vote
from se2net.cutout.objects import connected_to
from se2net.cutout.tiles import CELL, Pass, one_tile, run_tiles, small_tiles
from se2net.image.maps import sigmoid
from se2net.image.photo import Photo, Size, scaled, shrink, to_uint8
from se2net.runtime.runner import DetailForward


class AlphaStep(Protocol):
    def __call__(
        self, photo: Photo, coarse: np.ndarray, kinds: np.ndarray, held: Sequence[float] = ()
    ) -> tuple[np.ndarray, list[Pass]]:
        """From a photo, its coarse logits and its kind map, find finer logits, and give the passes that made them.

        In a clip, `held` has the scales of the last frame's passes, which these should stay near.
        """


@dataclass(frozen=True)
class Level:
    cover: Callable[[Size, np.ndarray], Pass]
    pixels: int  # the photo is reduced to this area at most
    work: int  # and further, until its tiles have this many pixels: that bounds time and memory
    spared: float  # a photo that would keep this share of its width is not reduced, which spares a further pass
    sure: float  # logits past this are left alone
    reach: int  # but for those within this many cells of doubt
    bite: int  # pixels into a sure object that may be cleared, to find the background between hairs or spokes


# The first pass sees far, and mends shapes and gaps. The second finds single hairs and wires, and bites no further
# than its tiles' margin, or their borders would show.
LEVELS = (
    Level(one_tile, pixels=450_000, work=90_000, spared=0.7, sure=5.0, reach=2, bite=18),
    Level(small_tiles, pixels=3_000_000, work=600_000, spared=1.0, sure=2.0, reach=0, bite=8),
)
RULES = frozenset({"vote", "gain", "floor", "ceiling"})  # what is done round the network
LEAST_FINE = 0.1  # an object with less hair or see-through than this, everywhere, is spared the vote's time
# The coarse logits' gain in solid, hair and see-through places. More gain makes the main network's answer count for
# more. Outside hair and see-through things there is none, since a faint hint may be a whisker or a spoke.
GAIN_INSIDE, GAIN_OUTSIDE = (2.25, 2.0, 1.0), (2.25, 1.0, 1.0)
SEED_LOGIT = 2.0  # a separate part that the network is nowhere this sure of is a speck
EMPTY_LOGIT = -5.0  # under this, the network saw no hint of even a thin part
HAIR_REACH = 3  # pixels of the coarse map that hair may still reach into such a place
# In a clip, a pass keeps its scale while the best one is within the slack, and else moves by one step in a frame.
# It jumps only by a factor that would cost too much time.
HELD_SLACK, HELD_STEP, HELD_UP_TO = 0.12, 1.04, 2
MAX_LOGIT = 8
CLEAR = 0.03  # alpha this near to 0 or 1 becomes 0 or 1


@dataclass(frozen=True)
class DetailStage:
    forward: DetailForward
    levels: tuple[Level, ...] = LEVELS
    rules: frozenset[str] = RULES  # benchmarks.bites leaves each out in turn

    def __call__(
        self, photo: Photo, coarse: np.ndarray, kinds: np.ndarray, held: Sequence[float] = ()
    ) -> tuple[np.ndarray, list[Pass]]:
        logits, ceiling, passes = coarse, _ceiling(coarse), list[Pass]()
        fine = kinds[..., 0] + kinds[..., 1]
        if "vote" in self.rules and fine[coarse > 0].max(initial=0) > LEAST_FINE:
            logits = coarse + fine * (with_colour_vote(_reduced(photo, coarse.shape[::-1]), coarse) - coarse)
        if "gain" in self.rules:
            logits = _with_gain(logits, kinds)
        for level, scale in zip_longest(self.levels, held):
            step = _plan(photo.size, logits, level, scale)
            planes = cv2.merge([_reduced(photo, step.size), cv2.resize(to_uint8(kinds), step.size)])
            before = cv2.resize(logits, step.size)
            logits = run_tiles(self.forward, planes, before, step)
            if "floor" in self.rules:
                logits = cv2.max(logits, _floor(before > level.sure, level.bite))
            if "ceiling" in self.rules:
                logits = cv2.min(logits, cv2.resize(ceiling, step.size))
            logits = _without_specks(logits, coarse)
            passes.append(step)
            if step.size == photo.size:
                break
        return logits, passes


def to_alpha(logits: np.ndarray, size: Size) -> np.ndarray:
    """Enlarge logits to uint8 alpha. An outline stays crisp, which it would not if alpha itself were enlarged."""
    levels = cv2.convertScaleAbs(logits.clip(-MAX_LOGIT, MAX_LOGIT), alpha=127.5 / MAX_LOGIT, beta=127.5)
    alpha = sigmoid(np.linspace(-MAX_LOGIT, MAX_LOGIT, 256))
    table = to_uint8(((alpha - CLEAR) / (1 - 2 * CLEAR)).clip(0, 1))
    return cv2.LUT(cv2.resize(levels, size, interpolation=cv2.INTER_CUBIC), table)


def _reduced(photo: Photo, size: Size) -> np.ndarray:
    alpha = None if photo.alpha is None else shrink(photo.alpha, size)
    return replace(photo, rgb=shrink(photo.rgb, size), alpha=alpha).to_srgb()


def _with_gain(logits: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    hair, see_through = cv2.split(kinds)
    shares = np.dstack([1 - hair - see_through, hair, see_through])
    inside, outside = (shares @ np.array(gains, np.float32) for gains in (GAIN_INSIDE, GAIN_OUTSIDE))
    return logits * np.where(logits > 0, inside, outside)


def _plan(size: Size, logits: np.ndarray, level: Level, held: float | None) -> Pass:
    outline = cv2.morphologyEx((logits > 0).view(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    doubt = (outline | (np.abs(logits) < level.sure)) * np.uint8(255)

    def tiles_at(scale: float) -> Pass:
        width, height = scaled(size, scale)
        cells = cv2.resize(doubt, (math.ceil(width / CELL), math.ceil(height / CELL)), interpolation=cv2.INTER_AREA)
        return level.cover((width, height), cv2.dilate(cells, np.ones((2 * level.reach + 1,) * 2, np.uint8)) > 0)

    scale = min(math.sqrt(level.pixels / math.prod(size)), 1)
    while (tiles := tiles_at(scale)).pixels > level.work:
        scale *= min(math.sqrt(level.work / tiles.pixels), 0.95)
    wanted = 1 if scale >= level.spared else scale
    wanted = _towards(wanted, held) if held else wanted
    return tiles if wanted == scale else tiles_at(min(wanted, 1))


def _towards(wanted: float, held: float) -> float:
    """The scale for a clip's frame, where the frame before had `held`."""
    gap = abs(math.log(wanted / held))
    if gap < HELD_SLACK:
        return held
    if gap >= math.log(HELD_UP_TO):
        return wanted
    return held * HELD_STEP ** math.copysign(1, wanted - held)


def _floor(sure: np.ndarray, bite: int) -> np.ndarray:
    """The least logit that a pass may leave. Deep in an object it sees no background, and would guess."""
    depth = cv2.distanceTransform(sure.view(np.uint8), cv2.DIST_L2, 3)
    depth -= bite
    return depth.clip(-MAX_LOGIT, MAX_LOGIT, out=depth)


def _ceiling(coarse: np.ndarray) -> np.ndarray:
    """The greatest logit that a pass may leave. From close by, the joints of a tiled floor look just like spokes."""
    depth = cv2.distanceTransform((coarse < EMPTY_LOGIT).view(np.uint8), cv2.DIST_L2, 3)
    return (MAX_LOGIT * (1 - depth.clip(max=2 * HAIR_REACH) / HAIR_REACH)).astype(np.float32)


def _without_specks(logits: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """Clear what is visible, yet touches nothing that both the network and the detail stage call the object."""
    reach = cv2.dilate((logits > math.log(CLEAR)).view(np.uint8), np.ones((5, 5), np.uint8))
    # Once dilated, nothing is thin enough to fall between every other row and column.
    visible, is_object = reach[::2, ::2] > 0, logits[::2, ::2] > 0
    seeds = _enlarged(coarse > min(SEED_LOGIT, coarse.max() / 2), visible.shape)
    specks = visible & ~connected_to(visible, seeds & is_object)
    if specks.any():
        logits[_enlarged(specks, logits.shape)] = -MAX_LOGIT
    return logits


def _enlarged(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(mask.view(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)
