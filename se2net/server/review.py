"""Many photos on the page: a zip of their results, and a gallery in which the most doubtful come first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from pydantic import TypeAdapter, ValidationError

from se2net.batch.jobs import Job, plan, write_results
from se2net.batch.outputs import Output
from se2net.batch.report import DOUBTFUL
from se2net.cutout.compose import cut_out
from se2net.cutout.style import Style
from se2net.errors import SE2NetError
from se2net.files import atomic_write
from se2net.image import encode
from se2net.image.photo import shrink
from se2net.memory import CACHES
from se2net.options import Kind
from se2net.result import Saliency
from se2net.server.choices import Choices, Options
from se2net.server.guard import is_allowed
from se2net.server.markup import card, gallery, source
from se2net.server.state import AppState
from se2net.settings import Request

MAX_BATCH = 100
THUMBNAIL_SIDE = 320
_MENDS = TypeAdapter(dict[str, str])


class Progress(NamedTuple):
    zip: str | None
    report: str
    gallery: str


@dataclass(frozen=True)
class Made:
    """One photo's finished files. They are kept, so that mending one photo does not make all the others again."""

    files: list[tuple[str, Path]]  # each one's name inside the photo's target, and where it is
    thumbnail: str
    doubt: float
    notes: list[str]


def keep_mend(state: AppState, choices: Choices) -> str:
    """Store the mask that is on screen, and give its path. The browser keeps that for the photo's batch."""
    atomic_write(path := state.storage.new_folder() / "mended-mask.png", encode(state.result(choices).alpha))
    return str(path)


def many(state: AppState, options: Options, photos: list[str], kind: Kind, mends: str) -> Iterator[Progress]:
    """Yield a report after each photo, and at the end the zip. `mends` is JSON: by photo, the path of its mask."""
    if not 0 < len(photos) <= MAX_BATCH:
        raise SE2NetError(f"add 1 to {MAX_BATCH} photos; `se2net predict` takes any number")
    output, masks, folder = state.output(options, kind), _masks(state, mends, photos), state.storage.new_folder()
    jobs = plan({Path(photo): folder for photo in photos}, lambda _: output.suffix)
    keys = {job: (options, kind, job.source, masks.get(job.source)) for job in jobs}
    with CACHES:
        made: dict[Job, Made] = {job: state.made[key] for job, key in keys.items() if key in state.made}
    kept_files = [path for one in made.values() for _, path in one.files]

    with state.storage.hold(folder, *(job.source for job in jobs), *masks.values(), *kept_files):
        made = {job: one for job, one in made.items() if all(path.exists() for _, path in one.files)}
        left, errors = sorted((job for job in jobs if job not in made), key=lambda job: job.source in masks), []
        yield Progress(None, f"Working on {len(left)} photo{'s' * (len(left) != 1)}…", "")
        for count, (job, one) in enumerate(_make(state, options, output, left, masks), 1):
            if isinstance(one, Made):
                with CACHES:
                    made[job] = state.made[keys[job]] = one
            else:
                errors.append(one)
            yield Progress(None, "\n".join([f"Working: {count} of {len(left)}…", *errors]), "")

        made, path = {job: made[job] for job in jobs if job in made}, folder / f"se2net-{kind}.zip"
        with ZipFile(path, "w") as archive:
            for job, one in made.items():
                for name, file in one.files:
                    archive.write(file, (job.target / name).relative_to(folder).as_posix())
        notes = [f"{job.source.name}: {note}" for job, one in made.items() for note in one.notes]
        report = "\n".join([f"{len(made)} of {len(jobs)} done.", *errors, *notes])
        yield Progress(str(path) if made else None, report, _gallery(made, masks))


def _make(
    state: AppState, options: Options, output: Output, jobs: list[Job], masks: dict[Path, Path]
) -> Iterator[tuple[Job, Made | str]]:
    """Yield each job's files or its error. The mended jobs must come last."""
    predictor, request, folder = state.predictor(options.model), Request(options.toggles()), state.storage.new_folder()
    files: dict[Job, list[tuple[str, Path]]] = {job: [] for job in jobs}
    numbers = {job: number for number, job in enumerate(jobs)}

    def results() -> Iterator[Saliency | SE2NetError]:
        yield from predictor.run_many((job.source for job in jobs if job.source not in masks), request)
        for job in (job for job in jobs if job.source in masks):
            try:
                with state.upload(str(masks[job.source])) as mask:
                    yield predictor.open(job.source).run(replace(request, mask=Request.from_options(mask=mask).mask))
            except SE2NetError as error:
                yield error

    def write(job: Job, target: Path, data: bytes) -> None:
        (path := folder / f"{numbers[job]}-{len(files[job])}").write_bytes(data)
        files[job].append(("" if target == job.target else target.name, path))

    with state.storage.hold(folder):
        for job, result, messages in write_results(jobs, results(), output, write):
            if result:
                yield job, Made(files[job], _thumbnail(result, output), result.doubt, messages)
            else:
                yield job, f"{job.source.name}: {messages[0]}"


def _masks(state: AppState, mends: str, photos: list[str]) -> dict[Path, Path]:
    try:
        listed = _MENDS.validate_json(mends or "{}")
    except ValidationError:
        raise SE2NetError("the list of mended photos cannot be read: reload the page") from None
    masks = {Path(photo): Path(listed[photo]) for photo in photos if photo in listed}
    if not all("\0" not in str(m) and is_allowed(m, state.storage) for m in masks.values()):
        raise SE2NetError("a mended mask must be one that this server made")
    return masks


def _thumbnail(result: Saliency, output: Output) -> str:
    """The cut-out, even in a batch of masks or maps, since it shows best what went wrong."""
    photo = result.photo.within(2 * THUMBNAIL_SIDE)
    style = output.style if output.kind == "cutout" else Style()
    style = style.reduced(photo.size[0] / result.photo.size[0], THUMBNAIL_SIDE)
    return source(cut_out(photo, shrink(result.alpha, photo.size), style).within(THUMBNAIL_SIDE))


def _gallery(made: dict[Job, Made], masks: dict[Path, Path]) -> str:
    cards = []
    for job, one in sorted(made.items(), key=lambda item: -item[1].doubt):
        remark = "Mended" if job.source in masks else f"Doubt {one.doubt:.0%}"
        cards.append(card(str(job.source), one.thumbnail, job.source.name, remark, one.doubt > DOUBTFUL))
    return gallery(cards) if cards else ""
