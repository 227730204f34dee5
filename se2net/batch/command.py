"""What `se2net predict` does: from files, folders or a pipe, to a folder, a file or a pipe."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from se2net.batch.jobs import Job, find_photos, places, plan, write_results
from se2net.batch.outputs import Output
from se2net.batch.pipes import PIPE, is_pipe, read_pipe
from se2net.batch.record import FILE, MendedIsKept, Origin, Record, digest
from se2net.batch.report import Report
from se2net.console import tell, track
from se2net.errors import SE2NetError
from se2net.image import SUFFIXES, Photo, format_of
from se2net.result import Saliency
from se2net.settings import Request

if TYPE_CHECKING:
    from se2net.predictor import Predictor

FILE_SUFFIXES = (".png", ".webp", ".jpg", ".jpeg", ".json")
# Whoever writes one of these after -o wants such a file, and not a folder of that name.
UNWRITTEN_SUFFIXES = SUFFIXES | {
    ".jxl",
    ".psd",
    ".pdf",
    ".svg",
    ".ico",
    ".tga",
    ".exr",
    ".zip",
    ".mp4",
    ".mov",
    ".webm",
}


def names_a_file(out: Path) -> bool:
    return out.suffix.lower() in FILE_SUFFIXES and not out.is_dir()


def output_for(out: Path, options: Mapping[str, Any]) -> Output:
    """What the options ask to be written. The name of a single file gives its format."""
    suffix = out.suffix.lower() if names_a_file(out) else None
    if suffix and (suffix == ".json") != (options["output"] == "coco"):
        raise SE2NetError(f"--output {options['output']} does not fit the name {out}")
    named = None if suffix in (None, ".json") else format_of(out.suffix)
    if named and format_of(options["format"] or named) != named:
        raise SE2NetError(f"--format {options['format']} does not fit the name {out}")
    return Output.from_options({**options, "format": options["format"] or named})


def predict(
    inputs: Sequence[Path],
    out: Path,
    request: Request,
    output: Output,
    load: Callable[[], "Predictor"],
    *,
    options: str,
    other_inputs: Sequence[Path],
    recursive: bool,
    overwrite: bool,
    report_file: Path | None,
) -> int:
    """Do every photo that is not done yet, and count the failures.

    `options` and `other_inputs` are the text and the files, besides its photo, that decide a result.
    """
    record = Record(out.parent if names_a_file(out) else out, overwrite)
    jobs = _plan(inputs, out, output, record, other_inputs, recursive)
    if request.mask is not None and len(jobs) > 1:
        raise SE2NetError(f"a mask belongs to one photo, and there are {len(jobs)}")
    piped = cache(read_pipe)
    shared = [options, *map(_stamp, other_inputs), _given_pixels(request, output)]

    @cache
    def key(job: Job) -> str:
        photo = digest(piped(job.source)) if is_pipe(job.source) else _stamp(job.source)
        return digest(ascii([shared, photo, job.target.name]).encode())

    @cache
    def origin(job: Job) -> Origin:
        if is_pipe(job.source):
            return Origin(key(job), None, digest(piped(job.source)), request.is_mended)
        place = digest(os.fsencode(job.source.resolve()))
        return Origin(key(job), place, digest(job.source.read_bytes()), request.is_mended)

    def write(job: Job, path: Path, data: bytes) -> None:
        if out == PIPE:
            sys.stdout.buffer.write(data)
        else:
            record.write(path, data, origin(job))

    others = [*other_inputs, record.folder / FILE, *(path for job in jobs for path in job)]
    report, counts = Report(report_file, others, overwrite), Counter[str]()

    def note(job: Job, status: str, messages: list[str], result: Saliency | None = None) -> None:
        counts[status] += 1
        report.add(job, status, messages, None if status == "failed" else key(job), result)
        for message in messages:
            tell(f"{'error' if status == 'failed' else 'note'}: {job.source}: {message}")

    left = []
    for job in jobs:
        try:
            key(job)  # reads a pipe, so that its faults are this photo's
            if out != PIPE and not overwrite and os.path.lexists(job.target):
                if record.is_done(job.target, key(job)) and not report.lacks(key(job)):
                    note(job, "unchanged", [])
                    continue
                record.check(job.target, origin(job), is_folder=output.kind == "stages")
            left.append(job)
        except MendedIsKept as reason:
            note(job, "kept", [str(reason)])
        except (SE2NetError, OSError) as error:
            note(job, "failed", [str(error)])
    if counts["unchanged"]:
        tell(f"{counts['unchanged']} of {len(jobs)} are done already.")

    if left:
        sources = (piped(job.source) if is_pipe(job.source) else job.source for job in left)
        results = load().run_many(sources, request)
        for job, result, messages in track(write_results(left, results, output, write), len(left)):
            if result and out != PIPE:
                record.finish(key(job))
            note(job, "written" if result else "failed", messages, result)
    if out != PIPE:
        kept = f", and {counts['kept']} kept as mended" * (counts["kept"] > 0)
        tell(f"{counts['written'] + counts['unchanged']} of {len(jobs)} written to {out}{kept}")
    if len(jobs) > 1 and (doubtful := report.most_doubtful()):
        tell("Most doubtful: " + ", ".join(f"{path} ({doubt:.2f})" for path, doubt in doubtful))
    return counts["failed"]


def _plan(
    inputs: Sequence[Path], out: Path, output: Output, record: Record, other_inputs: Sequence[Path], recursive: bool
) -> list[Job]:
    if out == PIPE and sys.stdout.isatty():
        raise SE2NetError("-o - writes a picture's bytes, and this is a terminal: add > result.png, or name a file")
    photos = find_photos(inputs, record.folder, recursive, record.is_ours)
    if out != PIPE and not names_a_file(out):
        if not out.is_dir() and (out.exists() or out.suffix.lower() in UNWRITTEN_SUFFIXES):
            raise SE2NetError(f"{out}: neither a folder nor a .png, .webp, .jpg or .json file")
        return plan(photos, output.suffix, other_inputs)
    if output.kind == "stages":
        raise SE2NetError("stages are several files, so -o must name a folder")
    source, *others = photos
    if others:
        raise SE2NetError(f"-o {out} holds one result, and there are {1 + len(others)} photos: name a folder")
    target = record.folder / out.name
    if out != PIPE and any(str(target).casefold() in places(path) for path in (source, *other_inputs)):
        raise SE2NetError(f"{out} is an input, and an input is never replaced")
    return [Job(source, target)]


def _stamp(path: Path) -> object:
    """What tells a file from another, or from itself after a change."""
    status = path.stat() if path.exists() else None
    return str(path.resolve()), status and (status.st_size, status.st_mtime_ns)


def _given_pixels(request: Request, output: Output) -> list[object]:
    """What tells one mask or background picture from another, even where it came through a pipe."""
    arrays, picture = [request.mask], output.style.background
    if isinstance(picture, Photo):
        arrays.append(picture.to_srgb(255))
    return [(array.shape, digest(array.tobytes())) for array in arrays if array is not None]
