"""Section 3.2: the CRF on both maps, then edge-guided inference. Either can run alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from se2net.image.photo import Photo, Size, scaled
from se2net.refine.crf import CrfSettings, dense_crf
from se2net.refine.edge_guided import EdgeSettings, Vote, edge_guided

FUSION, CRF, EDGE_GUIDED, BOTH = "Fusion", "CRF", "Edge-guided", "CRF + edge-guided"
WORKING_SIDE = 400  # that of the training images
LEAST_WORKING_PIXELS = 70_000  # so that a panorama keeps some height


@dataclass(frozen=True)
class Refinement:
    """Maps in 0..1 at the working size, by the step that made them, in order from the fusion on."""

    regions: dict[str, np.ndarray]
    edges: dict[str, np.ndarray]  # empty for a region-only model
    vote: Vote | None

    @property
    def step(self) -> str:
        """The name of the last step."""
        return list(self.regions)[-1]

    @property
    def region(self) -> np.ndarray:
        return self.regions[self.step]

    @property
    def edge(self) -> np.ndarray | None:
        return self.edges.get(CRF, self.edges.get(FUSION))


def working_size(size: Size) -> Size:
    """The size at which a photo's maps are refined."""
    scale = max(WORKING_SIDE / max(size), math.sqrt(LEAST_WORKING_PIXELS / math.prod(size)))
    return scaled(size, min(scale, 1))


def with_crf(photo: Photo, fused: Mapping[str, np.ndarray], crf: CrfSettings | None) -> Refinement:
    """Start from each branch's fused map, which is at the working size, and run the CRF if it is on."""
    steps = {branch: {FUSION: values} for branch, values in fused.items()}
    if crf:
        rgb = photo.resized(working_size(photo.size)).to_srgb()
        for branch, values in zip(fused, dense_crf(rgb, list(fused.values()), crf), strict=True):
            steps[branch][CRF] = values
    return Refinement(steps["region"], steps.get("edge", {}), vote=None)


def with_edge_guide(refinement: Refinement, guide: EdgeSettings | None) -> Refinement:
    """Add edge-guided inference, if it is on and there is an edge branch."""
    if not guide or refinement.edge is None:
        return refinement
    vote = edge_guided(refinement.region, refinement.edge, guide.box, guide.threshold)
    step = BOTH if refinement.step == CRF else EDGE_GUIDED
    return Refinement(refinement.regions | {step: vote.region}, refinement.edges, vote)
