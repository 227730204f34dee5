"""What the controls of "Many photos" do."""

import json
from collections.abc import Iterator
from typing import Any

import gradio as gr

from se2net.server import review
from se2net.server.choices import Options
from se2net.server.controls import Parts
from se2net.server.events import FULL_SIZE, QUIET, chosen, errors_as_messages, in_browser
from se2net.server.state import AppState

FINDING = ("model", "detail", "crf", "edge_guided", "largest")  # a mended photo keeps its own of these


def wire_batch(state: AppState, parts: Parts) -> None:
    others = parts.others

    def many(values: dict[Any, Any]) -> Iterator[tuple[str | None, str, str]]:
        options = Options(**{name: values[control] for name, control in parts.batch.items()})
        photos, kind, mends = (values[others[name]] for name in ("photos", "kind", "mends"))
        with errors_as_messages():
            yield from review.many(state, options, photos or [], kind, mends)

    inputs = {*parts.batch.values(), others["photos"], others["kind"], others["mends"]}
    outputs = [others["zip"], others["report"], others["gallery"]]
    starts = [others["start"].click, others["mends"].change]
    running = gr.on(starts, many, inputs, outputs, trigger_mode="multiple", **QUIET)
    changed = [others["photos"].change, others["photos"].delete, others["kind"].change]
    changed += [control.change for control in parts.batch.values()]
    # In the browser, since Gradio cancels once the listener has ended: after a round trip, a newer run may have begun.
    gr.on(changed, None, None, outputs, js="() => [null, '', '']", cancels=running, **QUIET)
    _wire_review(state, parts)


def _wire_review(state: AppState, parts: Parts) -> None:
    """A click in the gallery opens the photo with the batch's options. Going back keeps the mask on screen."""
    controls, others = parts.controls, parts.others
    look = [name for name in parts.batch if name not in FINDING]
    finding = [controls[name] for name in (*FINDING, "mask")]
    count = len(FINDING)
    script = f"(at, files, ...values) => se2net.openFromBatch(at, files, [...values.splice(0, {count}), null], values)"
    inputs = [others["opening"], others["photos"], *(parts.batch[name] for name in (*FINDING, *look))]
    in_browser(others["opening"].change, script, inputs, [controls["photo"], *finding, *map(controls.get, look)])

    by_hand = [controls[name].input for name in FINDING] + [controls["mask"].upload, controls["mask"].clear]
    gr.on(by_hand, None, js="() => { se2net.touch() }", **QUIET)
    in_browser(others["many"].select, "(...finding) => { se2net.leaveEditor(finding) }", finding)

    def keep(values: dict[Any, Any]) -> str:
        choices = chosen(parts, values)
        with errors_as_messages(), state.full_size:
            return json.dumps([choices.photo, review.keep_mend(state, choices)])

    answer = gr.Textbox(visible=False)
    in_browser(others["leaving"].change, "() => [null, 'Keeping your edits…']", None, [others["zip"], others["report"]])
    kept = others["leaving"].change(keep, set(controls.values()), answer, trigger_mode="multiple", **QUIET, **FULL_SIZE)
    in_browser(kept.success, "answer => { se2net.addMend(answer) }", answer)
