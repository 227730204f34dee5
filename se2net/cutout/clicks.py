"""Which pixels of a coarse mask a click adds or removes. This is ours, and not the paper's.

Every mask here is (H, W) bool, and a pixel is its (x, y).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from se2net.cutout.objects import connected_to, largest_parts
from se2net.image.maps import disc

Pixel = tuple[int, int]
# Points as fractions, their labels and perhaps a rough mask, to masks' logits and their scores: see runtime/sam.py.
Segmenter = Callable[[np.ndarray, Sequence[int], np.ndarray | None], tuple[np.ndarray, np.ndarray]]

# Added to the score of SAM's largest answer, which it underrates. More takes whole objects, and less takes parts.
WHOLE_BONUS_ADDING, WHOLE_BONUS_REMOVING = 1.0, 0.15
EXPOSED = 0.35  # a part with less of its rim on the result's outline is a print, which nobody means to remove
SLIVER = 4  # pixels: what a removal leaves goes with it if it is under twice this wide
CRUMB = 0.03  # or under this share of the piece that was clicked
PINHOLE = 0.01  # a hole under this share of a mask is filled
SHRUNK = 0.6  # a refined mask that keeps less of the rough one has fallen back to a part of it
SAME_THING = 0.05  # the least score at which SAM is believed that a remnant belongs to the removed thing
AGREEMENT = 0.6  # the IoU above which SAM's outline of a remnant replaces the ragged one
REMNANTS_ASKED = 3  # the largest; each costs two questions


@dataclass(frozen=True)
class Pointer:
    segment: Segmenter
    current: np.ndarray
    included: Sequence[Pixel]  # the earlier clicks
    excluded: Sequence[Pixel]

    def added(self, pixel: Pixel) -> np.ndarray:
        """What a click brings into the mask."""
        thing = self._thing(pixel, self.excluded, WHOLE_BONUS_ADDING)
        touched = connected_to(self.current | _dilated(thing, 2), thing) & self.current
        if touched.any():  # the click may be on the missing part of an object, which SAM finds best with the rest
            anchors = [other for other in self.included if _holds(touched, other)] or [_middle(touched)]
            thing |= self._refined([pixel, *anchors], self.excluded, touched | thing)
        new = thing & ~self.current
        return _part_at(_dilated(_opened(new, 1), 2), pixel) & new

    def removed(self, pixel: Pixel) -> np.ndarray:
        """What a click takes from the mask. That is all within the piece that it is on, and crumbs beside that."""
        if not _holds(self.current, pixel):
            return np.zeros_like(self.current)
        piece = _part_at(_dilated(self.current, SLIVER), pixel) & self.current
        thing = self._thing(pixel, self.included, WHOLE_BONUS_REMOVING, piece)
        kept = np.zeros_like(piece)
        for rank, remnant in enumerate(largest_parts(_opened(piece & ~thing, SLIVER))):
            if rank >= REMNANTS_ASKED or any(_holds(remnant, other) for other in self.included):
                kept |= remnant
            elif remnant.sum() >= CRUMB * piece.sum():
                kept |= self._if_another_thing(remnant, pixel)
        # What was opened away from the parts that stay, such as whiskers, comes back unless it runs along the cut.
        gone = _opened(piece & ~kept, SLIVER) | (piece & thing & ~kept)
        gone = connected_to(_dilated(gone, SLIVER), thing & piece) & piece & ~kept
        return piece & ~connected_to(piece & ~gone, kept)

    def _if_another_thing(self, remnant: np.ndarray, clicked: Pixel) -> np.ndarray:
        """A remnant with a clean outline, or nothing if it is only the rest of the thing that was clicked."""
        middle = _middle(remnant)
        masks, scores = self._ask([middle], [])
        if _holds(masks[0], clicked) and scores[0] > SAME_THING:
            return np.zeros_like(remnant)
        clean = self._refined([middle], [clicked, *self.excluded], remnant)
        return clean if (clean & remnant).sum() > AGREEMENT * (clean | remnant).sum() else remnant

    def _thing(self, pixel: Pixel, off: Sequence[Pixel], bonus: float, piece: np.ndarray | None = None) -> np.ndarray:
        masks, scores = self._ask([pixel], off)
        scores = scores + (bonus, 0, 0)
        for number, mask in enumerate(masks):
            scores[number] -= sum(_holds(mask, other) for other in off) + (not _holds(mask, pixel))
            if number and piece is not None:
                scores[number] -= not _is_exposed(_part_at(mask, pixel), piece)
        rough = _part_at(masks[scores.argmax()], pixel)
        thing = self._refined([pixel], off, rough)
        has_shrunk = (thing & rough).sum() < SHRUNK * rough.sum()
        if has_shrunk and (piece is None or not _is_exposed(_part_at(thing, pixel), piece)):
            thing = self._refined([pixel, _middle(rough & ~thing)], off, rough)
        return thing

    def _refined(self, on: Sequence[Pixel], off: Sequence[Pixel], rough: np.ndarray) -> np.ndarray:
        """SAM's answer when it is given a rough mask too, without the pinholes that it leaves where it is unsure."""
        mask = self._ask(on, off, rough)[0][0]
        _, labels, stats, _ = cv2.connectedComponentsWithStats((~mask).view(np.uint8))
        return mask | (stats[:, cv2.CC_STAT_AREA] < PINHOLE * mask.sum())[labels]

    def _ask(
        self, on: Sequence[Pixel], off: Sequence[Pixel], rough: np.ndarray | None = None
    ) -> tuple[list[np.ndarray], np.ndarray]:
        size = self.current.shape[::-1]
        logits, scores = self.segment((np.array([*on, *off]) + 0.5) / size, [1] * len(on) + [0] * len(off), rough)
        return [cv2.resize(plane, size) > 0 for plane in logits], scores


def _is_exposed(part: np.ndarray, piece: np.ndarray) -> bool:
    rim = part & _dilated(~part, 1)
    return bool((rim & _dilated(~piece, SLIVER + 1)).sum() >= EXPOSED * rim.sum())


def _holds(mask: np.ndarray, pixel: Pixel) -> bool:
    return bool(mask[pixel[1], pixel[0]])


def _part_at(mask: np.ndarray, pixel: Pixel) -> np.ndarray:
    seed = np.zeros_like(mask)
    seed[pixel[1], pixel[0]] = True
    return connected_to(mask, seed)


def _middle(mask: np.ndarray) -> Pixel:
    """The pixel that is furthest inside."""
    x, y = cv2.minMaxLoc(cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 5))[3]
    return x - 1, y - 1


def _dilated(mask: np.ndarray, radius: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), disc(radius)) > 0


def _opened(mask: np.ndarray, radius: int) -> np.ndarray:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disc(radius)) > 0
