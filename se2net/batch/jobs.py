"""Many photos to many files: which file each photo gets, and making them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from se2net.batch.outputs import Output
from se2net.errors import SE2NetError
from se2net.image import is_image
from se2net.result import Saliency
from se2net.threads import in_threads
from se2net.video.clip import has_video_name


class Job(NamedTuple):
    source: Path
    target: Path


class Outcome(NamedTuple):
    job: Job
    result: Saliency | None  # None for a failure
    messages: list[str]  # the cause of a failure, or else notes


def find_photos(
    inputs: Iterable[Path], out: Path, recursive: bool, is_result: Callable[[Path], bool], clips: bool
) -> tuple[dict[Path, Path], list[Path]]:
    """Find each photo, and the folder that its output goes in. Subfolders are mirrored, and our results passed over.

    A folder's videos are among them if `clips` is true. Otherwise they are given apart, as those that are left.
    """
    left = []
    found: dict[Path, tuple[Path, Path]] = {}
    for path in inputs:
        if not path.is_dir():
            found.setdefault(path.resolve(), (path, out))
            continue
        listed = sorted(path.glob("**/*" if recursive else "*"))
        photos = [p for p in listed if (is_image(p) or has_video_name(p)) and p.is_file()]
        if path.resolve() in out.parents:
            photos = [p for p in photos if not p.resolve().is_relative_to(out)]
        photos = [p for p in photos if not is_result(p.resolve())]
        videos = [] if clips else list(filter(has_video_name, photos))
        photos = photos if clips else list(filter(is_image, photos))
        if videos and not photos:
            raise SE2NetError(f"{path}: no images in it (--clips takes its videos)")
        if not photos:
            raise SE2NetError(f"{path}: no images in it{'' if recursive else ' (--recursive looks in subfolders)'}")
        left += videos
        for photo in photos:
            found.setdefault(photo.resolve(), (photo, out / photo.parent.relative_to(path)))
    return dict(found.values()), [video for video in left if video.resolve() not in found]


def places(path: Path) -> set[str]:
    """A file's own place and that of what it links to. Some file systems do not tell upper case from lower."""
    return {str(path.parent.resolve() / path.name).casefold(), str(path.resolve()).casefold()}


def plan(folders: dict[Path, Path], suffix_of: Callable[[Path], str], other_inputs: Iterable[Path] = ()) -> list[Job]:
    """Name a target for each photo: STEM.png, or NAME.jpg.png where a stem is shared or an input has that name."""
    stems = Counter((folder, source.stem.casefold(), suffix_of(source)) for source, folder in folders.items())
    taken = {place for source in (*folders, *other_inputs) for place in places(source)}
    numbers: dict[tuple[Path, str], Iterator[int]] = defaultdict(lambda: count(2))
    jobs = []
    for source, folder in folders.items():
        home, suffix = folder.resolve(), suffix_of(source)
        plain = [source.stem] if stems[folder, source.stem.casefold(), suffix] == 1 and source.stem.strip(".") else []
        numbered = (f"{source.name}-{n}" for n in numbers[folder, source.name.casefold()])
        names = (name + suffix for name in chain(plain, [source.name], numbered))
        name = next(name for name in names if str(home / name).casefold() not in taken)
        taken.add(str(home / name).casefold())
        jobs.append(Job(source, folder / name))
    return jobs


def write_results(
    jobs: Sequence[Job],
    results: Iterable[Saliency | SE2NetError],
    output: Output,
    write: Callable[[Job, Path, bytes], None],
) -> Iterator[Outcome]:
    """Encode each job's result and hand its files to `write`, in order. One that fails does not stop the rest."""

    def one(item: tuple[Job, Saliency | SE2NetError]) -> Outcome:
        job, result = item
        if isinstance(result, SE2NetError):
            return Outcome(job, None, [str(result).removeprefix(f"{job.source}: ")])
        try:
            for name, data in output.files(result, job.source.name):
                write(job, job.target / name, data)
        except (SE2NetError, OSError) as error:
            return Outcome(job, None, [str(error)])
        return Outcome(job, result, result.notes)

    return in_threads(one, zip(jobs, results, strict=True))
