"""What the page's controls do."""

import json
import zlib
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import gradio as gr

from se2net.errors import SE2NetError
from se2net.extras import missing
from se2net.server import downloads, panels
from se2net.server.batch_page import wire_batch
from se2net.server.choices import Choices
from se2net.server.clip_page import wire_clip
from se2net.server.controls import Parts, upload
from se2net.server.events import FULL_SIZE, INSTANT, QUIET, chosen, errors_as_messages, in_browser
from se2net.server.guard import GuardedBlocks
from se2net.server.layout import PHOTOS, REFINEMENT_CONTROLS, lay_out
from se2net.server.markup import notice
from se2net.server.state import AppState
from se2net.windows import round_box

FORGOTTEN = (
    "photo",
    "mask",
    "picture",
    "truth",
    "tool",
    "tab",
    "edits",
    "spot",
    "loupe",
    "view",
)  # by a reload, as controls
WITHOUT_SAM = {"include": "keep", "exclude": "drop"}
TRACKED = gr.Progress(track_tqdm=True)  # as a default value, it shows a download's progress on the page
DOWNLOADS = downloads.cutout, downloads.mask, downloads.figure, downloads.raw_maps


def build_page(state: AppState, stages: int, previews: int) -> gr.Blocks:
    """Build the page for models of up to `stages` stages, with that many previews at one time."""
    with GuardedBlocks(title="SE²Net", analytics_enabled=False) as page:
        page.storage = state.storage
        parts = lay_out(list(state.loaders), stages)
        _wire_api(state, parts)
        _wire_photo(parts)
        _wire_memory(page, parts)
        wire_batch(state, parts)  # first, or a change of option could stop the run that follows it
        wire_clip(state, parts)
        _wire_controls(parts, list(state.loaders))
        _wire_panels(state, parts, previews)  # after those, since Gradio runs one control's listeners in turn
        _wire_editor(state, parts)
        _wire_downloads(state, parts)
    return page


def _wire_api(state: AppState, parts: Parts) -> None:
    def predict(image: str | None, crf: bool, edge_guided: bool, model: str, detail: bool) -> tuple[str, str]:
        """The mask and the transparent cut-out, as PNG files of the photo's size."""
        with errors_as_messages(), state.full_size:
            if not image:
                raise SE2NetError("give an image")
            with state.upload(image) as file:
                result = state.predictor(model).predict(file, crf, edge_guided, detail=detail)
            return downloads.mask_and_cutout(state, image, result)

    options = [parts.controls[name] for name in ("crf", "edge_guided", "model", "detail")]
    outputs = [gr.File(label=label, visible=False) for label in ("mask", "cutout")]
    inputs = [upload(label="image", visible=False), *options]
    gr.Button(visible=False).click(predict, inputs, outputs, api_name="predict", **FULL_SIZE)


def _wire_photo(parts: Parts) -> None:
    photo, examples = parts.controls["photo"], parts.others["examples"]
    examples.click(lambda index: PHOTOS[index], examples, photo, **INSTANT).then(None, js="se2net.showResult", **QUIET)
    its_own = [parts.controls[name] for name in ("truth", "mask")]  # these leave with their photo
    script = "(photo, truth, mask) => se2net.photoChanged(photo) ? [null, null] : [truth, mask]"
    in_browser(photo.change, script, [photo, *its_own], its_own)


def _wire_memory(page: gr.Blocks, parts: Parts) -> None:
    """The tab keeps its photo and choices, since Gradio reloads the page after a lost connection."""
    every = *parts.controls.items(), *parts.batch.items(), *parts.clip.items()
    kept = [control for name, control in every if name not in FORGOTTEN]
    layout = zlib.crc32(repr([(control.label, getattr(control, "choices", None)) for control in kept]).encode())
    remember = f"(...values) => {{ se2net.rememberControls({layout}, values) }}"
    gr.on([control.change for control in kept], None, kept, js=remember, **QUIET)
    in_browser(page.load, f"(...now) => se2net.recall({layout}, now)", kept, [parts.controls["photo"], *kept])


def _import_sam() -> None:
    """This takes seconds, which a visitor spends on choosing a tool."""
    if not missing("clicks"):
        import_module("se2net.runtime.sam")


def _wire_editor(state: AppState, parts: Parts) -> None:
    tool, others = parts.controls["tool"], parts.others

    def prepare(values: dict[Any, Any], _progress: gr.Progress = TRACKED) -> dict[Any, Any]:
        """Get SAM ready while the visitor aims. If it cannot be had, the simpler tools take the place of its own."""
        choices = chosen(parts, values)
        if choices.tool not in WITHOUT_SAM or not choices.photo:
            return gr.skip()
        with errors_as_messages():
            opened, box = state.opened(choices), choices.selection().box
        try:
            opened.segmenter(round_box(box))
        except SE2NetError as error:
            return {others["sam"]: notice(str(error), error=True), tool: WITHOUT_SAM[choices.tool]}
        return gr.skip()

    inputs, triggers = set(parts.controls.values()), [tool.change, parts.controls["photo"].change]
    shown = QUIET | {"show_progress": "full", "show_progress_on": others["sam"], "trigger_mode": "always_last"}
    gr.on(triggers, prepare, inputs, [others["sam"], tool], **shown)
    others["fixing"].expand(_import_sam, **QUIET)
    in_browser(others["undo"].click, "() => { se2net.undo() }")
    in_browser(others["clear"].click, "() => { se2net.clearEdits() }")
    in_browser(others["fixing"].collapse, "() => 'none'", None, tool)


def _wire_panels(state: AppState, parts: Parts, previews: int) -> None:
    """One event draws the result and the open tab, and runs again if a control changed meanwhile."""

    def show(values: dict[Any, Any]) -> Iterator[dict[gr.HTML, str]]:
        for drawn in panels.draw(state, chosen(parts, values)):
            yield {parts.panels[name]: html for name, html in drawn.items()}

    triggers = [control.change for name, control in parts.controls.items() if name not in ("format", "quality")]
    inputs, outputs = set(parts.controls.values()), list(parts.panels.values())
    gr.on(triggers, show, inputs, outputs, trigger_mode="always_last", concurrency_limit=previews, **QUIET)
    for name, tab in parts.tabs.items():
        in_browser(tab.select, f"() => '{name}'", None, parts.controls["tab"])


def _wire_controls(parts: Parts, models: list[str]) -> None:
    controls, others = parts.controls, parts.others
    model, other = controls["model"], controls["other_model"]
    another = f"{json.dumps(models)}.find(name => name !== model) ?? model"
    script = f"(model, other) => {{ se2net.modelChanged(model); return other === model ? {another} : other }}"
    in_browser(model.change, script, [model, other], other)
    in_browser(other.change, "other => { se2net.otherChanged(other) }", other)

    refining = [controls[name] for name in REFINEMENT_CONTROLS]
    in_browser(others["reset"].click, f"() => {[control.value for control in refining]}", None, refining)

    def reveal(control: Any, wanted: tuple[object, ...], group: gr.Column) -> None:
        control.change(lambda value: gr.Column(visible=value in wanted), control, group, **INSTANT)

    for revealed in parts.revealed:
        reveal(*revealed)


def _wire_downloads(state: AppState, parts: Parts) -> None:
    def wire(make: Callable[[AppState, Choices], str]) -> None:
        def download(values: dict[Any, Any]) -> str:
            with errors_as_messages(), state.full_size:
                return make(state, chosen(parts, values))

        file, name = gr.File(visible=False), make.__name__
        begin = f"(...values) => {{ se2net.busy('{name}', 1); return values }}"
        inputs = set(parts.controls.values())
        made = parts.others[name].click(download, inputs, file, js=begin, trigger_mode="multiple", **QUIET, **FULL_SIZE)
        end = f"se2net.busy('{name}', -1)"
        made.success(None, file, js=f"file => {{ se2net.save(file); {end} }}", trigger_mode="multiple", **QUIET)
        made.failure(None, js=f"() => {{ {end} }}", trigger_mode="multiple", **QUIET)

    for make in DOWNLOADS:
        wire(make)
