"""What a caller asks of the pipeline."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

import numpy as np

from se2net.cutout.selection import Click, Selection, box_in_shares, point_in_shares
from se2net.errors import SE2NetError
from se2net.extras import require
from se2net.image import Source, read_map
from se2net.image.photo import Size
from se2net.options import Numbers, Points
from se2net.refine import BOTH, CRF, EDGE_GUIDED, FUSION
from se2net.refine.crf import HOW_TO_INSTALL, CrfSettings, is_installed
from se2net.refine.edge_guided import EdgeSettings

DETAIL = "Detail"


@dataclass(frozen=True)
class Settings:
    """The steps after the network. They fit a photo at any size."""

    crf: CrfSettings | None = None
    edge_guided: EdgeSettings | None = None
    detail: bool = True
    selection: Selection = Selection()

    @property
    def step(self) -> str:
        """The name of the map that these give, as the page and `se2net evaluate` both print it."""
        name = CRF if self.crf else FUSION
        if self.edge_guided:
            name = BOTH if self.crf else EDGE_GUIDED
        if self.detail:
            name = DETAIL if name == FUSION else f"{name} + detail"
        return f"{name} + edits" if self.is_edited else name

    @property
    def is_edited(self) -> bool:
        """Whether a person chose or painted after the network. A box comes before it."""
        return replace(self.selection, box=None) != Selection()

    def with_edits(self, count: int) -> "Settings":
        """These settings with only that many of the edits, from the first."""
        return replace(self, selection=replace(self.selection, edits=self.selection.edits[:count]))

    def describe(self) -> str:
        """Say in a line which steps run, and with what values."""

        def values(step: CrfSettings | EdgeSettings | None) -> str:
            if step is None:
                return "off"
            return ", ".join(f"{name.replace('_', ' ')} {value:g}" for name, value in asdict(step).items())

        detail = "on" if self.detail else "off"
        return f"CRF: {values(self.crf)}. Edge-guided: {values(self.edge_guided)}. Detail: {detail}."


@dataclass(frozen=True, eq=False)
class Request:
    """A user's options, checked. Places are in pixels, so they become settings once a photo's size is known."""

    toggles: Settings = Settings()
    box: tuple[float, ...] | None = None
    keep: tuple[tuple[float, ...], ...] = ()
    drop: tuple[tuple[float, ...], ...] = ()
    clicks: tuple[tuple[bool, tuple[float, ...]], ...] = ()  # in order: whether each includes, and its point
    mask: np.ndarray | None = None  # (H, W) uint8: it replaces ours

    @classmethod
    def from_options(
        cls,
        crf: bool = False,
        edge_guided: bool = False,
        *,
        detail: bool = True,
        box: Numbers | None = None,
        include: Points = None,
        exclude: Points = None,
        keep: Points = None,
        drop: Points = None,
        largest: bool = False,
        mask: Source | None = None,
    ) -> "Request":
        if crf and not is_installed():
            raise SE2NetError(HOW_TO_INSTALL)
        if edge_guided:
            require("edge-guided", "edge-guided refinement")
        to_keep, to_drop = _points(keep, "keep"), _points(drop, "drop")
        # The exclusions come first, so that what is included is never taken away again.
        clicks = [(False, point) for point in _points(exclude, "exclude")]
        clicks += [(True, point) for point in _points(include, "include")]
        if clicks:
            require("clicks", "include or exclude")
        if mask is not None and (box is not None or to_keep or to_drop or clicks or largest):
            raise SE2NetError("a mask is used as it is, so it cannot go with a box, points or largest")
        paper = CrfSettings() if crf else None, EdgeSettings() if edge_guided else None
        return cls(
            Settings(*paper, detail, Selection(largest=largest)),
            None if box is None else _numbers(box, "a box is X0,Y0,X1,Y1"),
            to_keep,
            to_drop,
            tuple(clicks),
            None if mask is None else read_map(mask),
        )

    @property
    def is_mended(self) -> bool:
        """Whether a person said where the object is."""
        return self.box is not None or self.mask is not None or bool(self.keep or self.drop or self.clicks)

    def settings(self, size: Size) -> Settings:
        """Fit the request to a photo."""
        if self.mask is not None and self.mask.shape[::-1] != size:
            height, width = self.mask.shape
            raise SE2NetError(f"the mask is {width}×{height}, but the photo is {size[0]}×{size[1]}")
        selection = replace(
            self.toggles.selection,
            box=None if self.box is None else box_in_shares(self.box, size),
            keep=tuple(point_in_shares(point, size) for point in self.keep),
            drop=tuple(point_in_shares(point, size) for point in self.drop),
            edits=tuple(Click(include, point_in_shares(point, size)) for include, point in self.clicks),
        )
        return replace(self.toggles, selection=selection)


def _points(given: Points, verb: str) -> tuple[tuple[float, ...], ...]:
    if given is None:
        return ()
    if not isinstance(given, Iterable):
        raise SE2NetError(f"{verb} is a list of points, not {repr(given)[:60]}")
    return tuple(_numbers(point, f"each point to {verb} is X,Y") for point in given)


def _numbers(given: Numbers, form: str) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, given.split(",") if isinstance(given, str) else given))
    except (TypeError, ValueError):
        numbers = ()
    if len(numbers) != form.count(",") + 1:
        raise SE2NetError(f"{form} in pixels, not {repr(given)[:60]}")
    return numbers
