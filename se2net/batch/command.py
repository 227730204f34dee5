"""What `se2net predict` does: from files, folders or a pipe, to a folder, a file or a pipe."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from se2net.batch.jobs import Job, write_results
from se2net.batch.outputs import Output
from se2net.batch.pipes import PIPE, is_pipe, read_pipe
from se2net.batch.record import FILE, MendedIsKept, Origin, Record, digest, file_digest
from se2net.batch.report import Report
from se2net.batch.targets import find_jobs, folder_of
from se2net.console import progress, tell, track
from se2net.errors import SE2NetError
from se2net.files import partial_file
from se2net.image import Photo
from se2net.result import Saliency
from se2net.settings import Request
from se2net.video.clip import open_clip
from se2net.video.render import ClipOutput, render

if TYPE_CHECKING:
    from se2net.predictor import Predictor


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
    clips: bool | None,
    clip_format: str | None,
) -> int:
    """Do every photo and clip that is not done yet, and count the failures.

    `options` and `other_inputs` are the text and the files, besides its photo, that decide a result.
    """
    record = Record(folder_of(out), overwrite)
    jobs = find_jobs(
        inputs,
        out,
        output,
        is_result=record.is_ours,
        other_inputs=other_inputs,
        recursive=recursive,
        clips=clips,
        clip_format=clip_format,
    )
    moving = {job: made for job, made in jobs.items() if isinstance(made, ClipOutput)}
    if request.mask is not None and len(jobs) > 1:
        raise SE2NetError(f"a mask belongs to one photo, and there are {len(jobs)}")
    piped = cache(read_pipe)
    shared = [options, *map(_stamp, other_inputs), _given_pixels(request, output)]

    @cache
    def key(job: Job) -> str:
        photo = digest(piped(job.source)) if is_pipe(job.source) else _stamp(job.source)
        return digest(ascii([shared, photo, job.target.name, *["clip"] * (job in moving)]).encode())

    @cache
    def origin(job: Job) -> Origin:
        if is_pipe(job.source):
            return Origin(key(job), None, digest(piped(job.source)), request.is_mended)
        place = digest(os.fsencode(job.source.resolve()))
        return Origin(key(job), place, file_digest(job.source), request.is_mended)

    def write(job: Job, path: Path, data: bytes | Path) -> None:
        if out == PIPE and isinstance(data, bytes):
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

    predictor = cache(load)
    if photos := [job for job in left if job not in moving]:
        sources = (piped(job.source) if is_pipe(job.source) else job.source for job in photos)
        results = predictor().run_many(sources, request)
        for job, result, messages in track(write_results(photos, results, output, write), len(photos)):
            if result and out != PIPE:
                record.finish(key(job))
            note(job, "written" if result else "failed", messages, result)
    for job in (job for job in left if job in moving):
        try:
            messages = _write_clip(predictor(), job, request, moving[job], partial(write, job, job.target))
            record.finish(key(job))
            note(job, "written", messages)
        except (SE2NetError, OSError) as error:
            note(job, "failed", [str(error).removeprefix(f"{job.source}: ")])
    if out != PIPE:
        kept = f", and {counts['kept']} kept as mended" * (counts["kept"] > 0)
        tell(f"{counts['written'] + counts['unchanged']} of {len(jobs)} written to {out}{kept}")
    if len(jobs) > 1 and (doubtful := report.most_doubtful()):
        tell("Most doubtful: " + ", ".join(f"{path} ({doubt:.2f})" for path, doubt in doubtful))
    return counts["failed"]


def _write_clip(
    predictor: "Predictor", job: Job, request: Request, output: ClipOutput, keep: Callable[[Path], None]
) -> list[str]:
    """Make a clip's result beside its target, hand the finished file to `keep`, and give the notes."""
    clip = open_clip(job.source)
    with partial_file(job.target) as file, progress(job.source.name, clip.count) as advance:
        notes = render(predictor, clip, request, output, file, lambda _: advance())
        keep(file)
    return notes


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
