"""The pipeline, and the only place that joins its steps: network, CRF and edge-guided, choosing, detail, edits."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING

import cv2
import numpy as np
from cachetools import LRUCache

from se2net.cutout import objects
from se2net.cutout.clicks import Segmenter
from se2net.cutout.detail import to_alpha
from se2net.cutout.mending import Mender, Patch
from se2net.cutout.selection import Selection
from se2net.cutout.tiles import Pass
from se2net.cutout.transparency import is_cut_out
from se2net.extras import require
from se2net.image import WHOLE, Photo, Window, to_uint8
from se2net.image.maps import sigmoid, to_logits
from se2net.memory import CACHES, remembered
from se2net.options import Choosing
from se2net.refine import FUSION, Refinement, with_crf, with_edge_guide, working_size
from se2net.result import ALREADY_CUT_OUT, Maps, Prediction, Saliency
from se2net.settings import Request, Settings
from se2net.windows import boxed, closer_look, may_look_closer, round_box

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from se2net.predictor import Predictor

LARGE_PIXELS = 50_000_000
PATCH_BYTES = 16_000_000


def result_cache(photo: Photo) -> LRUCache:
    """Room for a photo's latest full-size results: fewer of a very large one."""
    return LRUCache(2 if math.prod(photo.size) > LARGE_PIXELS else 4)


class OpenPhoto:
    """A photo, and the work that a predictor has done on it. Threads may share one.

    It keeps the network's maps, the CRF's, SAM's embedding, the latest results and what each edit changed. So another
    option or one more click costs only the steps that it changes.
    """

    def __init__(
        self, predictor: "Predictor", photo: Photo, known: Prediction | None = None, results: LRUCache | None = None
    ) -> None:
        """`known` is a pass that has already run. Several models of one photo may share a cache of `results`."""
        self.predictor, self.photo = predictor, photo
        self._results = result_cache(photo) if results is None else results
        self._passes: LRUCache = LRUCache(6)
        self._refinements: LRUCache = LRUCache(4)
        self._embeddings: LRUCache = LRUCache(2)
        self._patches: LRUCache = LRUCache(PATCH_BYTES, Patch.cost)
        if known:
            self._passes[known.window] = known

    def result(self, crf: bool = False, edge_guided: bool = False, **options: "Unpack[Choosing]") -> Saliency:
        """Find the object. The arguments are those of `Predictor.predict`."""
        return self.run(Request.from_options(crf, edge_guided, **options))

    def run(self, request: Request) -> Saliency:
        """`result`, with options that are already checked."""
        settings = request.settings(self.photo.size)
        return self.finish(settings) if request.mask is None else self._with_mask(request.mask, settings)

    def finish(self, settings: Settings) -> Saliency:
        """The full-size result of these settings."""
        settings, unedited = self._possible(settings), self._possible(settings.with_edits(0))
        found = remembered(self._results, (self.predictor, unedited), lambda: self._found(self.photo, unedited))
        return remembered(self._results, (self.predictor, settings), lambda: self._mended(found, settings))

    def is_found(self, settings: Settings) -> bool:
        """Whether `finish` has only edits left to do."""
        return (self.predictor, self._possible(settings.with_edits(0))) in self._results

    def preview(self, reduced: Photo, settings: Settings) -> Saliency:
        """A quick result on a reduced copy of the photo, without the detail stage."""
        settings = replace(self._possible(settings), detail=False)
        return self._mended(self._found(reduced, settings.with_edits(0)), settings)

    def prediction(self, box: Window | None = None) -> Prediction:
        """The network's maps of the photo, or of a box in it."""
        return boxed(self._pass, box, self.photo.size) if box else self._pass(WHOLE)

    def look(self, window: Window, settings: Settings) -> Maps:
        """The network's maps of a window, with the settings' refinements."""
        prediction = self._pass(window)
        return Maps(prediction, self._refined(prediction, self._possible(settings)))

    def from_region(
        self, settings: Settings, maps: Maps, region: np.ndarray, kinds: np.ndarray, held: Sequence[float]
    ) -> Saliency:
        """Finish a region map and a kind map of the whole photo that a clip has steadied. `held` is `AlphaStep`'s."""
        alpha, passes = self._alpha(self.photo, settings, WHOLE, region, kinds, held)
        return Saliency(
            self.photo, self._possible(settings), self.predictor.name, maps, alpha, WHOLE, passes, (), kinds
        )

    def segmenter(self, window: Window = WHOLE) -> Segmenter:
        """SAM, ready for clicks in a window. The first call of all downloads its weights."""
        require("clicks", "a click")
        from se2net.runtime.sam import Embedding

        device = str(self.predictor.runner.device)
        return remembered(self._embeddings, window, lambda: Embedding(self.photo.cropped(window), device=device))

    def _possible(self, settings: Settings) -> Settings:
        return settings if self.predictor.config.edge_branch else replace(settings, edge_guided=None)

    def _pass(self, window: Window) -> Prediction:
        return remembered(self._passes, window, lambda: self.predictor.predict_logits(self.photo, window))

    def _refined(self, prediction: Prediction, settings: Settings) -> Refinement:
        def after_crf() -> Refinement:
            part = self.photo.cropped(prediction.window)
            fused = {branch: prediction.map(branch, FUSION, working_size(part.size)) for branch in prediction.logits}
            return with_crf(part, fused, settings.crf)

        key = prediction.window, settings.crf
        return with_edge_guide(remembered(self._refinements, key, after_crf), settings.edge_guided)

    def _maps(self, settings: Settings) -> Maps:
        prediction = self.prediction(settings.selection.box)
        return Maps(prediction, self._refined(prediction, settings))

    def _with_mask(self, mask: np.ndarray, settings: Settings) -> Saliency:
        """Take a person's own mask as the result. The network runs only if its maps are asked for."""
        settings = replace(self._possible(settings), detail=False, selection=Selection())
        maps: Callable[[], Maps] = partial(self._maps, settings)
        return Saliency(self.photo, settings, self.predictor.name, maps, self.photo.shown(mask), WHOLE, [])

    def _found(self, photo: Photo, settings: Settings) -> Saliency:
        """Run every step but the edits, on the photo or on a reduced copy of it."""
        maps, selection, name = self._maps(settings), settings.selection, self.predictor.name
        if photo.alpha is not None and not selection.box and is_cut_out(photo.alpha):
            alpha = objects.chosen_from(photo.alpha, selection)
            return Saliency(photo, settings, name, maps, alpha, WHOLE, [], (ALREADY_CUT_OUT,))

        seen, region = maps.prediction, maps.refinement.region
        has_detail = settings.detail and self.predictor.detail
        if has_detail and not selection.box and may_look_closer(photo.size, self.predictor.config.size):
            seen = closer_look(self._pass, photo.size)
            region = region if seen.window == WHOLE else self._refined(seen, settings).region
        region = region * objects.wanted_area(region, seen.window, selection, photo.size)
        if selection.keep:
            region = sigmoid(objects.made_sure(to_logits(region)))
        kinds = seen.kind_map(region.shape[::-1]) if has_detail and region.max() > 0.5 else None
        alpha, passes = self._alpha(photo, settings, seen.window, region, kinds)
        return Saliency(photo, settings, name, maps, alpha, seen.window, passes, (), kinds)

    def _alpha(
        self,
        photo: Photo,
        settings: Settings,
        window: Window,
        region: np.ndarray,
        kinds: np.ndarray | None,
        held: Sequence[float] = (),
    ) -> tuple[np.ndarray, list[Pass]]:
        """From a window's coarse region map to the whole photo's alpha, through the detail stage if that is on."""
        if region.max() <= 0.5:
            return np.zeros(photo.size[::-1], np.uint8), []
        if not (settings.detail and self.predictor.detail) or kinds is None:
            return photo.shown(to_uint8(window.paste(region, photo.size))), []
        part = photo.cropped(window)
        logits, passes = self.predictor.detail(part, to_logits(region), kinds, held)
        return photo.shown(window.paste(to_alpha(logits, part.size), photo.size)), passes

    def _mended(self, found: Saliency, settings: Settings) -> Saliency:
        """Play the edits on a result, from the one before the last if that is kept."""
        photo, edits, box = found.photo, settings.selection.edits, settings.selection.box
        if not edits:
            return found
        with CACHES:
            last = self._results.get((self.predictor, settings.with_edits(len(edits) - 1)))
        start = last if last and last.photo is photo else found
        has_detail = settings.detail and self.predictor.detail and ALREADY_CUT_OUT not in found.remarks
        outline = partial(self._outline, found.prediction) if has_detail else None
        mender = Mender(found.alpha, outline, self.segmenter, round_box(box))
        alpha, history = start.alpha.copy(), sha256(repr((found.settings, photo.size)).encode())
        for count, edit in enumerate(edits, 1):
            history.update(repr(edit).encode())
            if count > len(start.settings.selection.edits):
                remembered(self._patches, history.digest(), partial(mender.patch, alpha, edits[:count])).put_on(alpha)
        return replace(found, settings=settings, alpha=photo.shown(alpha))

    def _outline(self, prediction: Prediction, window: Window, coarse: np.ndarray) -> np.ndarray:
        """Run the detail stage on an edit's window."""
        assert self.predictor.detail
        part, size = self.photo.cropped(window), working_size(self.photo.size)
        if coarse.max() <= 0:
            return np.zeros(part.size[::-1], np.uint8)
        region = to_logits(window.paste(sigmoid(coarse), size))[prediction.window.slices(size)]
        planes = cv2.split(prediction.kind_map(region.shape[::-1], region))
        whole = np.dstack([prediction.window.paste(plane, size) for plane in planes])  # what was not seen is solid
        kinds = cv2.resize(whole[window.slices(size)], coarse.shape[::-1])
        return to_alpha(self.predictor.detail(part, coarse, kinds)[0], part.size)
