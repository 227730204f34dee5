"""Section 3.2: the CRF on both maps, then edge-guided inference. Either can run alone."""

from dataclasses import dataclass

import numpy as np

from se2net.errors import SE2NetError
from se2net.image import REFINE_SIDE, Photo
from se2net.prediction import FUSION, Prediction
from se2net.refine.crf import HOW_TO_INSTALL, CrfSettings, dense_crf, is_installed
from se2net.refine.edge_guided import Vote, edge_guided

CRF, EDGE_GUIDED = "CRF", "Edge-guided"


@dataclass(frozen=True)
class Settings:
    crf: CrfSettings | None = None
    edge_guided: bool = False
    box: int = 5
    edge_threshold: float = 0.5

    @classmethod
    def from_options(cls, crf: bool | None, edge_guided: bool) -> "Settings":
        """From the two toggles. With no choice made, the CRF runs where it is installed."""
        if crf and not is_installed():
            raise SE2NetError(HOW_TO_INSTALL)
        return cls(CrfSettings() if crf is not False and is_installed() else None, edge_guided)


@dataclass(frozen=True)
class Refinement:
    """Maps in 0..1 at the working size, by the step that made them, in order from the fusion on."""

    regions: dict[str, np.ndarray]
    edges: dict[str, np.ndarray]  # empty for a region-only model
    vote: Vote | None

    @property
    def region(self) -> np.ndarray:
        return [*self.regions.values()][-1]

    @property
    def edge(self) -> np.ndarray | None:
        return [None, *self.edges.values()][-1]


def refine(photo: Photo, prediction: Prediction, settings: Settings) -> Refinement:
    """A region-only model has no edge to guide it, so that step passes it by."""
    small = photo.within(REFINE_SIDE)
    steps = {branch: {FUSION: prediction.map(branch, FUSION, small.size)} for branch in prediction.logits}
    if settings.crf:
        sharpened = dense_crf(small.to_srgb(), [maps[FUSION] for maps in steps.values()], settings.crf)
        for maps, values in zip(steps.values(), sharpened, strict=True):
            maps[CRF] = values
    regions, edges, vote = steps["region"], steps.get("edge", {}), None
    if settings.edge_guided and edges:
        last = CRF if settings.crf else FUSION
        vote = edge_guided(regions[last], edges[last], settings.box, settings.edge_threshold)
        regions[EDGE_GUIDED] = vote.region
    return Refinement(regions, edges, vote)
