"""One frame's result, from the frame and from what the frames before it left. This is ours, and not the paper's."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

import cv2
import numpy as np

from se2net.cutout.selection import Selection
from se2net.errors import SE2NetError
from se2net.image.maps import sigmoid, to_logits
from se2net.image.photo import WHOLE, Photo, Size, Window, fit, shrink
from se2net.pipeline import OpenPhoto
from se2net.result import ALREADY_CUT_OUT, Maps, Saliency
from se2net.settings import Request, Settings
from se2net.threads import ahead
from se2net.video import tracks
from se2net.video.motion import Motion, carried, places, trust_in
from se2net.video.tracks import NOTHING, Chosen, Track
from se2net.windows import may_look_closer

if TYPE_CHECKING:
    from se2net.predictor import Predictor

T = TypeVar("T")
SIDE = 480  # of the coarse maps and the optical flow
MEMORY = 0.6  # the share of the finished alpha that comes from the frames before, where they match
REACH = 10  # pixels round the object within which that counts. Further away it would be a ghost
LEAST_ADDED = 0.02  # what clicks added is followed on its own if it is this share of the object
# Without this table, rounding would keep a mix for ever a level or two from clear, or from opaque.
_SETTLED = np.array([0, 0, 0, *range(3, 253), 255, 255, 255], np.uint8)

Finish = Callable[[Saliency | None], Saliency]  # from the result of the frame before, to this frame's


@dataclass(frozen=True)
class Scene:
    """What one frame hands to the next. Its size does not depend on the clip's length."""

    size: Size
    small: np.ndarray  # the frame, as sRGB at the maps' size
    tracks: list[Track | Chosen]  # none, if the next frame is to start afresh
    age: int = 0  # in frames


def follow(
    predictor: "Predictor", frames: Iterable[tuple[T, Photo]], request: Request, eager: bool
) -> Iterator[tuple[T, Saliency]]:
    """Yield each frame's result, with the label that it came with. If `eager`, the next frame begins meanwhile."""

    def begun() -> Iterator[tuple[T, Finish]]:
        scene = None
        for label, photo in frames:
            finish, scene = begin_frame(predictor, photo, request, scene)
            yield label, finish

    result = None
    for label, finish in ahead(begun()) if eager else begun():
        result = finish(result)
        yield label, result


def begin_frame(predictor: "Predictor", photo: Photo, request: Request, scene: Scene | None) -> tuple[Finish, Scene]:
    """Find a frame's coarse map. `scene` is what the frame before gave back, and None for a clip's first frame.

    The detail stage is left to the function that it gives, so that it can run beside the next frame's network.
    """
    opened, small = OpenPhoto(predictor, photo), photo.resized(fit(photo.size, SIDE)).to_srgb()
    if scene is None:
        return _afresh(opened, small, request)
    if scene.size != photo.size:
        raise SE2NetError("a frame is {}×{}, and the one before it {}×{}".format(*photo.size, *scene.size))
    motion = Motion.between(scene.small, small)
    if motion.is_cut or not scene.tracks:  # a box or a click means nothing in another scene
        return _afresh(opened, small, Request(request.toggles))

    settings, seen = replace(request.toggles, selection=Selection()), list[Maps]()
    look = _looker(opened, settings, (small.shape[1], small.shape[0]), seen)
    closer = settings.detail and may_look_closer(photo.size, predictor.config.size)
    followed = [
        tracks.chosen(track, motion, look, small)
        if isinstance(track, Chosen)
        else tracks.salient(track, motion, look, scene.age + 1, closer)
        for track in scene.tracks
    ]
    maps = followed[0].maps
    for track in followed[1:]:
        maps = np.where(track.maps[..., :1] > maps[..., :1], track.maps, maps)

    def finish(last: Saliency | None) -> Saliency:
        assert last
        scales = [step.size[0] / photo.cropped(last.window).size[0] for step in last.passes]
        result = opened.from_region(settings, seen[0], sigmoid(maps[..., 0]), maps[..., 1:].copy(), scales)
        return replace(result, alpha=_steadied(result, last, motion))

    return finish, Scene(photo.size, small, followed, scene.age + 1)


def _afresh(opened: OpenPhoto, small: np.ndarray, request: Request) -> tuple[Finish, Scene]:
    """Treat a scene's first frame as a photo, and begin to follow what was found in it."""
    result, size = opened.run(request), (small.shape[1], small.shape[0])
    if request.is_mended and result.is_empty:
        raise SE2NetError("the box, points or mask leave nothing of the first frame, so there is no object to follow")
    look, is_chosen = _looker(opened, result.settings, size, []), request.is_mended or result.settings.selection.largest
    begun: list[Track | Chosen | None] = []
    if is_chosen:
        wanted, wide = shrink(result.alpha, size) > 127, look(WHOLE)
        unedited = shrink(opened.finish(result.settings.with_edits(0)).alpha, size) > 127
        found, added = unedited | (wide[..., 0] > 0), wanted & ~unedited
        # What the network missed is easier to find in a window of its own.
        parts = [wanted & unedited, added] if added.sum() > LEAST_ADDED * wanted.sum() else [wanted]
        begun = [
            tracks.to_follow(part, found, wide[..., 1:], small) for part in ([wanted] if result.has_own_mask else parts)
        ]
    elif ALREADY_CUT_OUT not in result.remarks:
        maps = look(result.window)
        begun = [Track(maps, result.window, maps[..., 0] > 0)]
    return lambda _: result, Scene(opened.photo.size, small, [track for track in begun if track])


def _looker(opened: OpenPhoto, settings: Settings, size: Size, seen: list[Maps]) -> Callable[[Window], np.ndarray]:
    """Make a `tracks.Look` at that size. It adds the network's own maps to `seen`."""

    def look(window: Window) -> np.ndarray:
        seen.append(maps := opened.look(window, settings))
        region = maps.refinement.region
        whole = np.full((size[1], size[0], 3), (NOTHING, 0, 0), np.float32)
        part = whole[window.slices(size)]
        planes = np.dstack([to_logits(region), maps.prediction.kind_map(region.shape[::-1])])
        part[:] = cv2.resize(planes, part.shape[1::-1])
        return whole

    return look


def _steadied(result: Saliency, last: Saliency, motion: Motion) -> np.ndarray:
    """Mix in the alpha of the frame before, moved with its pixels, as far as those still look the same."""
    photo, alpha = result.photo, result.alpha.copy()
    near = cv2.dilate(alpha, np.ones((2 * REACH + 1,) * 2, np.uint8))
    x, y, width, height = cv2.boundingRect(near)
    if not width:
        return alpha
    part = np.s_[y : y + height, x : x + width]
    before = np.ascontiguousarray(places(motion.flow, photo.size)[part])
    share = MEMORY * trust_in(carried(last.photo.rgb, before), photo.rgb[part]) * (near[part] > 0)
    mixed = cv2.blendLinear(carried(last.alpha, before), alpha[part], share, 1 - share)
    alpha[part] = cv2.LUT(mixed, _SETTLED)
    return photo.shown(alpha)
