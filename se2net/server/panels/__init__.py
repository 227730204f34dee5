"""Each panel of the page, as HTML, from a visitor's choices."""

from collections.abc import Callable, Iterator

from se2net.errors import SE2NetError
from se2net.server.choices import Choices
from se2net.server.markup import notice, panel
from se2net.server.panels import detail, method, result, scores
from se2net.server.state import AppState

Draw = Callable[[AppState, Choices], str]
NO_PHOTO = "Add a photo, or click an example."
SLOW_PIXELS = 500_000  # above this, a coarse result is shown while the full one is made
TABS: dict[str, dict[str, Draw]] = {
    "stages": {"stages": method.stages, "diagram": method.diagram},
    "changes": {"changes": method.changes},
    "refinement": {"crf": method.crf, "voting": method.voting},
    "detail": {"detail": detail.detail},
    "truth": {"truth": scores.truth},
    "compare": {"compare": scores.compare},
}


def draw(state: AppState, choices: Choices) -> Iterator[dict[str, str]]:
    """Yield panels by name as they get ready: the result first, and then the open tab."""
    if _is_slow(state, choices):
        yield {"result": _render(result.coarse, state, choices)}
    yield {"result": _render(result.final, state, choices)}
    panels = TABS.get(choices.tab, {}).items()
    yield {name: _render(make, state, choices, explain=not i) for i, (name, make) in enumerate(panels)}


def _is_slow(state: AppState, choices: Choices) -> bool:
    try:
        width, height = state.photo(choices.photo).full.size
        return (
            width * height > SLOW_PIXELS
            and choices.detail
            and not (choices.mask or state.opened(choices).is_found(choices.settings()))
        )
    except SE2NetError:
        return False


def _render(make: Draw, state: AppState, choices: Choices, explain: bool = True) -> str:
    """A panel for the chosen photo, or if it is to `explain`, the reason that there is none."""
    if not choices.photo:
        return panel(None, None, notice(NO_PHOTO) * explain)
    try:
        body = make(state, choices)
    except SE2NetError as error:
        body = notice(str(error), error=True) * explain
    return panel(choices.photo, choices.model, body)
