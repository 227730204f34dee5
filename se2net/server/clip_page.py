"""What the controls of the Clip tab do."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from se2net.errors import SE2NetError, TooLarge
from se2net.image.photo import shrink
from se2net.result import Saliency
from se2net.server.choices import Options
from se2net.server.controls import Parts
from se2net.server.events import QUIET, errors_as_messages, in_browser
from se2net.server.markup import note, player, source
from se2net.server.state import AppState
from se2net.server.storage import MAX_CLIP_FRAMES, MAX_CLIP_SIDE
from se2net.settings import Request
from se2net.video.clip import Clip, open_clip
from se2net.video.render import ClipOutput, render

PREVIEW_SIDE = 640
PREVIEW_SECONDS = 1.0  # between one preview and the next


@dataclass
class _Work:
    """What the thread that makes a clip shares with the one that reports on it."""

    latest: Saliency | None = None
    count: int = 0
    is_cancelled: bool = False

    def watch(self, result: Saliency) -> None:
        if self.is_cancelled:
            raise CancelledError
        self.latest, self.count = result, self.count + 1


def wire_clip(state: AppState, parts: Parts) -> None:
    others = parts.others

    def clip(values: dict[Any, Any]) -> Iterator[tuple[str | None, str]]:
        options = Options(**{name: values[control] for name, control in parts.clip.items()}, quality=0)
        with errors_as_messages():
            yield from make_clip(state, options, values[others["clip"]], values[others["clip_kind"]])

    inputs = {*parts.clip.values(), others["clip"], others["clip_kind"]}
    outputs = [others["clip_file"], others["clip_view"]]
    waiting = f"() => [null, {json.dumps(note('Waiting for the server, which makes one clip at a time…'))}]"
    in_browser(others["clip_start"].click, waiting, None, outputs)
    running = others["clip_start"].click(clip, inputs, outputs, concurrency_limit=1, **QUIET)
    running.failure(None, None, outputs, js="() => [null, '']", **QUIET)
    stops = [others["clip_cancel"].click, *(control.change for control in inputs)]
    gr.on(stops, None, None, outputs, js="() => [null, '']", cancels=running, **QUIET)


def make_clip(state: AppState, options: Options, upload: str | None, kind: str) -> Iterator[tuple[str | None, str]]:
    """Yield the latest frame and the time that is left, and at the end the file. Closing this stops the work."""
    if not upload:
        raise SE2NetError("add a clip first")
    style = state.style(options) if kind == "cutout" else options.style(None).of_the_mask
    output, work, folder = ClipOutput(options.format, style, kind), _Work(), state.storage.new_folder()
    with state.upload(upload) as file, state.storage.hold(folder), ThreadPoolExecutor(1) as pool:
        clip, target = _within_limits(open_clip(file)), folder / f"{file.stem[:50]}-{kind}{output.suffix}"
        predictor, start = state.clip_predictor(options.model), time.monotonic()
        job = pool.submit(render, predictor, clip, Request(options.toggles()), output, target, work.watch)
        try:
            yield None, note("Starting…")
            while not wait([job], PREVIEW_SECONDS).done:
                if work.latest:
                    left = (time.monotonic() - start) / work.count * max(clip.count - work.count, 0)
                    text = f"Frame {work.count} of {clip.count}. About {left:.0f} s left."
                    yield None, player(_preview(work.latest, output)) + note(text)
        finally:
            work.is_cancelled = True
        notes = [f"{work.count} frames in {time.monotonic() - start:.0f} s.", *(f"Note: {n}." for n in job.result())]
        yield str(target), _finished(target, work, output) + note(" ".join(notes))


def _within_limits(clip: Clip) -> Clip:
    if clip.count > MAX_CLIP_FRAMES or max(clip.size) > MAX_CLIP_SIDE:
        has = f"{clip.count} frames of {clip.size[0]}×{clip.size[1]}"
        takes = f"{MAX_CLIP_FRAMES} frames and {MAX_CLIP_SIDE} pixels a side"
        raise TooLarge(f"{clip.path} has {has}, and this page takes {takes} at most. `se2net predict` takes more")
    return clip


def _preview(result: Saliency, output: ClipOutput) -> str:
    """A frame with the chosen look. It is not cropped, since the crop is known only at the end."""
    photo = result.photo.within(PREVIEW_SIDE)
    style = output.style.uncropped.reduced(photo.size[0] / result.photo.size[0], PREVIEW_SIDE)
    return source(ClipOutput("png", style, output.kind).picture(photo, shrink(result.alpha, photo.size)))


def _finished(target: Path, work: _Work, output: ClipOutput) -> str:
    if output.format == "mov" and work.latest:
        return player(_preview(work.latest, output)) + note("Few browsers play ProRes, so this is the last frame.")
    return player(target, is_video=output.format in ("webm", "mp4"))
