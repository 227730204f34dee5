"""The coarse map of an object from frame to frame: where the network looks, and what is kept of its last answers.

Every map here covers the whole frame, at the size of the optical flow.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from se2net.cutout.objects import bounds, connected_to, largest_parts, made_sure
from se2net.image.maps import disc, distance_to
from se2net.image.photo import WHOLE, Window
from se2net.video.motion import LOST_TRUST, Motion, distance, histogram
from se2net.windows import SMALL_OBJECT

# Runs the network on a window, and gives (H, W, 3) float32: the region's logits, and then the kind map.
Look = Callable[[Window], np.ndarray]

NOTHING = -9.0  # the logit of what is surely background
MEMORY = 0.7  # the share of a map that comes from the frames before, where they match. More is steadier, and lags
CARRIED = 0.98  # that share while the network misses a chosen object
MISSED = 0.4  # it misses one if it finds less than this share of it
MARGIN, LEAST_MARGIN = 0.25, 0.12  # round an object, as shares of its sides: what the window aims at, and never lacks
EASING = 0.2  # the share of the way to its aim that the window goes in a frame
WIDE_EVERY = 4  # frames between looks at the whole frame, while the window is on a small object
SHRUNK = 0.75  # if the window holds less of the object than this share, the rest may have left it
# What is found this many pixels or more from the object's last place loses this much of its logits. More keeps out
# passing scenery, and makes a thing that comes in wait longer.
WARY_PIXELS, WARY_LOGITS = 20, 6
SURE_LOGIT = 7  # what is above this in two frames running is taken at once, wherever it is
STAYING_LOGIT = 2.5  # every part is held above this, or the detail stage would take it for a speck in some frames
CHOSEN_MARGIN = 0.3  # round a chosen object. More shows the network its neighbours, and less can lose its limbs
OWN_FIRST = 3  # a pixel goes with another thing only if it is this many times nearer to that than to the chosen object
# A separate part belongs to a chosen object if it is this near, as a share of the frame's width, and if their
# histograms are within this distance.
NEAR, LIKE, PARTS_TRIED = 0.05, 0.6, 6
RECOLOURING = 0.05  # the share of an object's histogram that each frame renews


@dataclass(frozen=True)
class Track:
    """All that is salient in a clip."""

    maps: np.ndarray  # as a `Look` gives them
    window: Window  # where the network looked
    sure: np.ndarray  # bool: what it was sure of there. The window holds that too, so that a newcomer is seen again

    @property
    def logits(self) -> np.ndarray:
        return self.maps[..., 0]


@dataclass(frozen=True)
class Chosen:
    """One object that a person chose."""

    maps: np.ndarray
    window: Window
    others: np.ndarray  # 1 where things are that were not chosen
    colours: np.ndarray  # the object's histogram


def salient(track: Track, motion: Motion, look: Look, age: int, may_look_closer: bool) -> Track:
    """Go on with whatever is salient. `age` counts the frames of the scene."""
    moved = motion.carry(track.maps)
    was = moved[..., 0] > 0
    box = bounds(was | track.sure)
    if not (box and may_look_closer) or motion.is_jump:
        window = WHOLE
    else:
        window = _eased(track.window, box.grown(MARGIN) if box.area < SMALL_OBJECT else WHOLE, box)
    new = look(window)
    has_left = np.count_nonzero(new[..., 0] > 0) < SHRUNK * np.count_nonzero(track.logits > 0)
    if window != WHOLE:
        wide, inside = look(WHOLE) if has_left or age % WIDE_EVERY == 0 else moved, window.slices(moved.shape[1::-1])
        new, closer = wide.copy(), new
        new[inside] = closer[inside]
    sure, share_of_old = new[..., 0] > SURE_LOGIT, MEMORY * np.sqrt(motion.trust)
    confirmed = sure & (motion.carry(track.sure.view(np.uint8)) > 0) & ~was
    share_of_old[confirmed] = 0
    if was.any() and not (motion.is_jump or has_left):
        new[..., 0] -= (new[..., 0] > 0) * WARY_LOGITS * (distance_to(was | confirmed) / WARY_PIXELS).clip(max=1)
    return Track(_mixed(moved, new, share_of_old), window, sure)


def chosen(track: Chosen, motion: Motion, look: Look, rgb: np.ndarray) -> Chosen:
    """Go on with a chosen object, and leave out the others that come near it."""
    moved, is_matched = motion.carry(track.maps), motion.trust > LOST_TRUST
    was = moved[..., 0] > 0
    others = (motion.carry(track.others) > 0.5) & is_matched & ~was
    box = bounds(was)
    window = _eased(track.window, box.grown(CHOSEN_MARGIN), box) if box else WHOLE  # it is hidden, or has left
    new = look(window)
    found = new[..., 0] > 0

    to_own = distance_to(was)
    touching = connected_to(found, was)
    own = touching & (to_own <= OWN_FIRST * distance_to(others & touching))
    for part in largest_parts(found & ~touching)[:PARTS_TRIED]:
        is_near = not box or to_own[part].min() < NEAR * found.shape[1]
        if is_near and others[part].mean() < 0.5 and distance(histogram(rgb, part), track.colours) < LIKE:
            own |= part
    if (foreign := found & ~own).any():
        new[distance_to(foreign) < distance_to(own), 0] = NOTHING

    is_missed = np.count_nonzero(own & was) < MISSED * np.count_nonzero(was)
    maps = _mixed(moved, new, np.sqrt(np.sqrt(motion.trust)) * CARRIED if is_missed else MEMORY * motion.trust)
    colours = track.colours + RECOLOURING * (histogram(rgb, own) - track.colours) if own.any() else track.colours
    # A thing that touches the object does not add to the others, or one mistake would eat the object bit by bit.
    return Chosen(maps, window, (others | (foreign & ~touching)).astype(np.float32), colours)


def to_follow(wanted: np.ndarray, found: np.ndarray, kinds: np.ndarray, rgb: np.ndarray) -> Chosen | None:
    """Begin with a chosen object. `wanted` and `found` are bool: the object, and all that the network saw."""
    if not (box := bounds(wanted)):
        return None
    logits = (2 * (distance_to(~wanted) - distance_to(wanted))).clip(NOTHING, -NOTHING)
    others = cv2.morphologyEx((found & ~wanted).view(np.uint8), cv2.MORPH_OPEN, disc(2))  # less slivers along its rim
    return Chosen(
        np.dstack([logits, kinds]), box.grown(CHOSEN_MARGIN), others.astype(np.float32), histogram(rgb, wanted)
    )


def _eased(last: Window, aim: Window, box: Window) -> Window:
    """Move the window a little towards its aim, but at once as far as is needed to hold the object's box."""
    sides, least = np.array(last) + EASING * (np.array(aim) - last), box.grown(LEAST_MARGIN)
    window = Window(*np.minimum(sides[:2], least[:2]).tolist(), *np.maximum(sides[2:], least[2:]).tolist())
    return WHOLE if aim == WHOLE and window.area > 0.9 else window


def _mixed(old: np.ndarray, new: np.ndarray, share_of_old: np.ndarray) -> np.ndarray:
    maps = cv2.blendLinear(old, new, share_of_old, 1 - share_of_old)
    maps[..., 0] = made_sure(maps[..., 0], STAYING_LOGIT)
    return maps
