"""What `se2net predict` is to make: which inputs are clips, and each result's name and format."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from se2net.batch.jobs import Job, find_photos, places, plan
from se2net.batch.outputs import Output
from se2net.batch.pipes import PIPE
from se2net.console import tell
from se2net.errors import SE2NetError
from se2net.image import SUFFIXES, format_of
from se2net.video import clip, render
from se2net.video.render import ClipOutput

PHOTO_SUFFIXES = (".png", ".webp", ".jpg", ".jpeg", ".json")
CLIP_SUFFIXES = (".webm", ".mov", ".mp4", ".gif", ".apng")  # only a clip can be written as one of these
# Whoever writes one of these after -o wants such a file, and not a folder of that name.
UNWRITTEN_SUFFIXES = SUFFIXES | clip.SUFFIXES | {".jxl", ".psd", ".pdf", ".svg", ".ico", ".tga", ".exr", ".zip", ".avi"}


def names_a_file(out: Path) -> bool:
    return out.suffix.lower() in PHOTO_SUFFIXES + CLIP_SUFFIXES and not out.is_dir()


def folder_of(out: Path) -> Path:
    return (out.parent if names_a_file(out) else out).resolve()


def output_for(out: Path, options: Mapping[str, Any]) -> Output:
    """What the options ask to be written for a photo. The name of a single file gives its format."""
    suffix = out.suffix.lower() if names_a_file(out) else None
    if suffix and (suffix == ".json") != (options["output"] == "coco"):
        raise SE2NetError(f"--output {options['output']} does not fit the name {out}")
    named = None if suffix in (None, ".json", *CLIP_SUFFIXES) else format_of(out.suffix)
    if named and format_of(options["format"] or named) != named:
        raise SE2NetError(f"--format {options['format']} does not fit the name {out}")
    return Output.from_options({**options, "format": options["format"] or named})


def find_jobs(
    inputs: Sequence[Path],
    out: Path,
    output: Output,
    *,
    is_result: Callable[[Path], bool],
    other_inputs: Sequence[Path],
    recursive: bool,
    clips: bool | None,
    clip_format: str | None,
) -> dict[Job, Output | ClipOutput]:
    """List each input's job, with what it is to write. `clips` is None where the user has not said."""
    if out == PIPE and sys.stdout.isatty():
        raise SE2NetError("-o - writes a picture's bytes, and this is a terminal: add > result.png, or name a file")
    sources, left = find_photos(inputs, folder_of(out), recursive, is_result, bool(clips))
    for video in left:
        tell(f"note: {video}: a video in a folder is left alone without --clips")
    outputs = {source: _clip_output(source, out, output, clips, clip_format) or output for source in sources}
    if out != PIPE and not names_a_file(out):
        if not out.is_dir() and (out.exists() or out.suffix.lower() in UNWRITTEN_SUFFIXES):
            raise SE2NetError(f"{out}: neither a folder nor a {', '.join(PHOTO_SUFFIXES + CLIP_SUFFIXES)} file")
        return {job: outputs[job.source] for job in plan(sources, lambda source: outputs[source].suffix, other_inputs)}
    if output.kind == "stages":
        raise SE2NetError("stages are several files, so -o must name a folder")
    source, *others = sources
    if others:
        raise SE2NetError(f"-o {out} holds one result, and there are {1 + len(others)} photos: name a folder")
    target = folder_of(out) / out.name
    if out != PIPE and any(str(target).casefold() in places(path) for path in (source, *other_inputs)):
        raise SE2NetError(f"{out} is an input, and an input is never replaced")
    return {Job(source, target): outputs[source]}


def _clip_output(source: Path, out: Path, output: Output, clips: bool | None, wanted: str | None) -> ClipOutput | None:
    """What a source becomes if it is taken as a clip. An animation is, only where the user has asked for that."""
    suffix = out.suffix.lower() if names_a_file(out) else None
    is_file, is_wanted = source.is_file(), suffix == ".webp" if clips is None else clips  # a pipe is never looked into
    is_video = is_file and (clip.is_video(source) or clip.has_video_name(source))
    is_animation = is_file and is_wanted and clip.is_animation(source)
    if not (is_video or is_animation or suffix in CLIP_SUFFIXES):
        return None
    if out == PIPE:
        raise SE2NetError("a clip cannot go to standard output: name a file after -o")
    if output.quality is not None and suffix:
        raise SE2NetError("--quality is for photos, and not for clips")
    if suffix and (wanted or render.format_of(suffix)) != render.format_of(suffix):
        raise SE2NetError(f"--clip-format {wanted} does not fit the name {out}")
    usual = "webp" if not is_video else "webm" if output.kind == "cutout" and output.style.background is None else "mp4"
    return ClipOutput(render.format_of(suffix) if suffix else wanted or usual, output.style, output.kind)
