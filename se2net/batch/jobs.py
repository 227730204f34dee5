"""Many photos to many files: which output each gets, and how a stopped run goes on."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from se2net.batch.outputs import Output
from se2net.errors import SE2NetError
from se2net.evaluation.pairs import is_image
from se2net.predictor import Predictor
from se2net.refine import Settings, refine
from se2net.result import NOTHING_SALIENT, Saliency
from se2net.stream import Detected, detect_files, in_threads


class Job(NamedTuple):
    source: Path
    target: Path


class Outcome(NamedTuple):
    job: Job
    failed: bool = False
    message: str = ""  # names the file and the cause; or says that nothing was salient


def find_photos(inputs: Iterable[Path], out: Path, recursive: bool) -> dict[Path, Path]:
    """Each photo, with the folder that its output goes in. A folder's subfolders are mirrored."""
    found: dict[Path, tuple[Path, Path]] = {}
    for path in inputs:
        if not path.is_dir():
            found.setdefault(path.resolve(), (path, out))
            continue
        photos = [p for p in sorted(path.glob("**/*" if recursive else "*")) if is_image(p) and p.is_file()]
        if path.resolve() in out.resolve().parents:  # earlier results are not inputs
            photos = [p for p in photos if not p.resolve().is_relative_to(out.resolve())]
        if not photos:
            raise SE2NetError(f"{path}: no images in it{'' if recursive else ' (--recursive looks in subfolders)'}")
        for photo in photos:
            found.setdefault(photo.resolve(), (photo, out / photo.parent.relative_to(path)))
    return dict(found.values())


def plan(folders: dict[Path, Path], output: Output, ours: Iterable[Path] = (), keep: Iterable[Path] = ()) -> list[Job]:
    """A target for each photo: STEM.png, or NAME.jpg.png where a stem is shared or that name is taken.

    No file in a folder of inputs is replaced, as it may be someone's only copy, unless it is one of
    `ours`, which this run wrote. Nor is any file in `keep`.
    """
    written = set(ours)
    folders = {source: folder for source, folder in folders.items() if source.resolve() not in written}
    homes = {parent for source in folders for parent in (source.parent.resolve(), source.resolve().parent)}
    # Some file systems do not tell upper case from lower.
    stems = Counter((folder, source.stem.casefold()) for source, folder in folders.items())
    taken = {str(source.resolve()).casefold() for source in (*folders, *keep)}

    def is_free(target: Path) -> bool:
        precious = target.exists() and target not in written and not homes.isdisjoint((target, target.parent))
        return not precious and str(target).casefold() not in taken

    jobs = []
    for source, folder in folders.items():
        plain = [source.stem] if stems[folder, source.stem.casefold()] == 1 and source.stem.strip(".") else []
        names = chain(plain, [source.name], (f"{source.name}-{n}" for n in count(2)))
        target = next(filter(is_free, (folder.resolve() / (name + output.suffix) for name in names)))
        taken.add(str(target).casefold())
        jobs.append(Job(source, target))
    return jobs


def run(predictor: Predictor, jobs: Sequence[Job], settings: Settings, output: Output) -> Iterator[Outcome]:
    """Do every job, in order. One that fails does not stop the rest."""

    def finish(item: tuple[Job, Detected]) -> Outcome:
        job, detected = item
        if isinstance(detected, SE2NetError):
            return Outcome(job, True, str(detected))
        result = Saliency(*detected, refine(*detected, settings))
        try:
            output.write(result, job.target)
        except (SE2NetError, OSError) as error:
            return Outcome(job, True, f"{job.source}: {error}")
        return Outcome(job, message=f"{job.source}: {NOTHING_SALIENT}" if result.is_empty else "")

    return in_threads(finish, zip(jobs, detect_files(predictor, (job.source for job in jobs)), strict=True))


class Journal:
    """The jobs that an unfinished command has done, in a hidden file that goes when the command ends."""

    def __init__(self, out: Path, command: str) -> None:
        self.path = out / f".se2net-{hashlib.sha256(ascii(command).encode()).hexdigest()[:16]}"
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        self.lines = {line for line in lines if line.endswith("]")}  # a kill may have cut one short

    def targets(self) -> list[Path]:
        return [Path(json.loads(line)[0]) for line in self.lines]

    def holds(self, job: Job) -> bool:
        """Whether the job was done, and neither of its files has changed since."""
        return job.source.exists() and job.target.exists() and self._line(job) in self.lines

    def add(self, job: Job) -> None:
        with self.path.open("a") as file:
            file.write("\n" + self._line(job))

    def close(self) -> None:
        self.path.unlink(missing_ok=True)

    @staticmethod
    def _line(job: Job) -> str:
        return json.dumps([str(job.target), str(job.source), *(path.stat().st_mtime_ns for path in job)])
