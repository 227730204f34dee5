"""What `se2net predict` does: from files, folders or a pipe, to a folder, a file or a pipe."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from se2net.batch.jobs import Job, find_photos, places, plan, write_results
from se2net.batch.outputs import Output
from se2net.batch.record import Record, digest
from se2net.console import tell, track
from se2net.errors import SE2NetError
from se2net.settings import Request

if TYPE_CHECKING:
    from se2net.predictor import Predictor

PIPE = Path("-")
FILE_SUFFIXES = (".png", ".webp", ".jpg", ".jpeg")


def names_a_file(out: Path) -> bool:
    return out.suffix.lower() in FILE_SUFFIXES and not out.is_dir()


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
) -> int:
    """Do every photo that is not done yet, and count the failures.

    `options` and `other_inputs` are the text and the files, besides its photo, that decide a result.
    """
    record = Record(out.parent if names_a_file(out) else out, overwrite)
    jobs = _plan(inputs, out, output, record, other_inputs, recursive)
    if request.mask is not None and len(jobs) > 1:
        raise SE2NetError(f"a mask belongs to one photo, and there are {len(jobs)}")
    piped = cache(lambda: sys.stdin.buffer.read())
    shared = [options, *map(_stamp, other_inputs)]

    @cache
    def key(job: Job) -> str:
        photo = digest(piped()) if job.source == PIPE else _stamp(job.source)
        return digest(ascii([shared, photo, job.target.name]).encode())

    def write(job: Job, path: Path, data: bytes) -> None:
        if out == PIPE:
            sys.stdout.buffer.write(data)
        else:
            record.write(path, data, key(job))

    left, done, failures = [], 0, 0
    for job in jobs:
        try:
            if out != PIPE and not overwrite and record.is_done(job.target, key(job)):
                done += 1
                continue
            if out != PIPE and output.kind != "stages":
                record.check(job.target)
            left.append(job)
        except (SE2NetError, OSError) as error:
            tell(f"error: {job.source}: {error}")
            failures += 1
    if done:
        tell(f"{done} of {len(jobs)} are done already.")

    if left:
        results = load().predict_many((piped() if job.source == PIPE else job.source for job in left), request)
        for job, failed, messages in track(write_results(left, results, output, write), len(left)):
            failures += failed
            if not failed and out != PIPE:
                record.finish(key(job))
            for message in messages:
                tell(f"{'error' if failed else 'note'}: {message}")
    if out != PIPE:
        tell(f"{len(jobs) - failures} of {len(jobs)} written to {out}")
    return failures


def _plan(
    inputs: Sequence[Path], out: Path, output: Output, record: Record, other_inputs: Sequence[Path], recursive: bool
) -> list[Job]:
    photos = find_photos(inputs, record.folder, recursive, record.is_ours)
    if out != PIPE and not names_a_file(out):
        if out.exists() and not out.is_dir():
            raise SE2NetError(f"{out}: neither a folder nor a .png, .webp or .jpg file")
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
