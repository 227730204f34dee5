"""What the page's controls do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

import gradio as gr

from se2net.errors import SE2NetError
from se2net.prediction import step_names
from se2net.refine import CRF, EDGE_GUIDED, Settings
from se2net.server import downloads, panels
from se2net.server.choices import Choices
from se2net.server.layout import PHOTOS, SLIDERS, Parts, lay_out, upload
from se2net.server.state import AppState

QUIET: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
# Previews, full-size files and batches each have one worker: memory is bounded, and none waits for another.
FULL_SIZE: dict[str, Any] = {"concurrency_id": "full size", "concurrency_limit": 1}
DOWNLOADS = downloads.cutout, downloads.mask, downloads.figure, downloads.raw_maps


def build_page(state: AppState) -> gr.Blocks:
    deepest = max(predictor.config.stages for predictor in state.predictors.values())
    with gr.Blocks(title="SE²Net", analytics_enabled=False) as page:
        parts = lay_out(list(state.predictors), [*step_names(deepest), CRF, EDGE_GUIDED])
        _wire_api(state, parts)
        _wire_panels(state, parts)
        _wire_controls(parts)
        _wire_downloads(state, parts)
    return page


def _chosen(parts: Parts, values: dict[Any, Any]) -> Choices:
    return Choices(**{name: values[control] for name, control in parts.controls.items()})


@contextmanager
def _errors_as_messages() -> Iterator[None]:
    try:
        yield
    except SE2NetError as error:  # Gradio shows a message as HTML, and this one may hold a file's name
        raise gr.Error(escape(str(error), quote=False), print_exception=False) from None


def _wire_api(state: AppState, parts: Parts) -> None:
    def predict(image: str | None, crf: bool, edge_guided: bool, model: str) -> tuple[str, str]:
        """The mask and the transparent cut-out, as PNG files of the photo's size."""
        with _errors_as_messages():
            if not image:
                raise SE2NetError("give an image")
            return downloads.mask_and_cutout(state, image, model, Settings.from_options(crf, edge_guided))

    inputs = [upload(label="image", visible=False), *(parts.controls[name] for name in ("crf", "edge_guided", "model"))]
    outputs = [gr.File(label=label, visible=False) for label in ("mask", "cutout")]
    gr.Button(visible=False).click(predict, inputs, outputs, api_name="predict", **FULL_SIZE)


def _wire_panels(state: AppState, parts: Parts) -> None:
    """One event draws the result and the open tab, and runs again if a control changed meanwhile."""

    def show(values: dict[Any, Any]) -> dict[gr.HTML, str]:
        choices = _chosen(parts, values)
        drawn = {"result": panels.result} | {name: draw for name, draw in panels.TABS.items() if name == choices.tab}
        return {parts.panels[name]: panels.render(draw, state, choices) for name, draw in drawn.items()}

    triggers = [control.change for name, control in parts.controls.items() if name not in ("crop", "format")]
    gr.on(
        triggers, show, set(parts.controls.values()), list(parts.panels.values()), trigger_mode="always_last", **QUIET
    )
    photo, truth = parts.controls["photo"], parts.controls["truth"]
    leaves_with_its_photo = "(photo, truth) => [se2net.replaced(photo) ? null : truth]"
    photo.change(None, [photo, truth], truth, js=leaves_with_its_photo, **QUIET)
    for name, tab in parts.tabs.items():
        tab.select(None, None, parts.controls["tab"], js=f"() => '{name}'", **QUIET)


def _wire_controls(parts: Parts) -> None:
    controls, others = parts.controls, parts.others
    instant = QUIET | {"concurrency_limit": None, "trigger_mode": "always_last"}
    others["examples"].click(lambda index: PHOTOS[index], others["examples"], controls["photo"], **instant)
    defaults = [slider[-1] for slider in SLIDERS.values()]
    others["reset"].click(None, None, [controls[name] for name in SLIDERS], js=f"() => {defaults}", **QUIET)

    def reveal(background: str) -> list[gr.Column]:
        return [gr.Column(visible=background == kind) for kind in ("Colour", "Picture")]

    controls["background"].change(reveal, controls["background"], [others["Colour"], others["Picture"]], **instant)


def _wire_downloads(state: AppState, parts: Parts) -> None:
    inputs, others = set(parts.controls.values()), parts.others

    def wire(make: Callable[[AppState, Choices], str]) -> None:
        def download(values: dict[Any, Any]) -> str:
            with _errors_as_messages():
                return make(state, _chosen(parts, values))

        file, name = gr.File(visible=False), make.__name__
        made = others[name].click(download, inputs, file, **QUIET, **FULL_SIZE)
        made.success(None, file, js="file => { se2net.save(file) }", **QUIET)
        others[name].click(None, js=f"() => {{ se2net.busy('{name}', true) }}", **QUIET)
        made.then(None, js=f"() => {{ se2net.busy('{name}', false) }}", **QUIET)

    for make in DOWNLOADS:
        wire(make)

    def many(values: dict[Any, Any], progress: gr.Progress = gr.Progress()) -> tuple[str | None, str]:  # noqa: B008
        def track(outcomes: Iterator[Any], total: int) -> Iterator[Any]:
            for done, outcome in enumerate(outcomes, 1):
                progress((done, total), unit="photos")
                yield outcome

        with _errors_as_messages():
            photos, kind = values[others["photos"]] or [], values[others["kind"]]
            archive, lines = downloads.many(state, _chosen(parts, values), photos, kind, track)
        return archive, "\n".join(lines)

    outputs = [others["zip"], others["report"]]
    others["start"].click(many, inputs | {others["photos"], others["kind"]}, outputs, api_visibility="private")
