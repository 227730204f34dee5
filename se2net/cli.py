"""The `se2net` command. Each command imports what it needs, so that `--help` answers at once."""

import json
import signal
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import typer
from typer import Argument, Option

import se2net
from se2net.errors import SE2NetError
from se2net.hub import DEFAULT_MODEL, locate
from se2net.training.cli import train

T = TypeVar("T")
cli = typer.Typer(
    help="Salient object detection with SE²Net.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

MODEL_HELP = "A shipped model's name, a checkpoint file or a Hugging Face repo id."
Model = Annotated[str, Option(help=MODEL_HELP)]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1 or mps.", show_default="the best one present")]


@cli.command()
def predict(
    inputs: Annotated[list[Path], Argument(help="Photos, or folders of photos.")],
    out: Annotated[Path, Option("--out", "-o", file_okay=False, help="The folder to write in.")],
    model: Model = DEFAULT_MODEL,
    output: Annotated[Literal["cutout", "mask", "edge", "stages"], Option(help="What to write.")] = "cutout",
    crf: Annotated[bool | None, Option(help="Refine with a dense CRF.", show_default="on if installed")] = None,
    edge_guided: Annotated[bool, Option(help="Refine along the predicted edge.")] = False,
    background: Annotated[str, Option(help='A colour, "blur" or a picture.')] = "transparent",
    crop: Annotated[bool, Option("--crop", help="Trim the cut-out to the object.")] = False,
    threshold: Annotated[float | None, Option(help="Make the edge hard at this level, such as 0.5.")] = None,
    format: Annotated[Literal["png", "webp", "jpg", "jpeg"], Option(help="The file format.")] = "png",
    recursive: Annotated[bool, Option("--recursive", "-r", help="Look in subfolders too.")] = False,
    device: Device = None,
) -> None:
    """Cut out the salient object, or write its maps. The same command resumes a run that was stopped."""
    from se2net.batch import jobs as batch
    from se2net.batch.outputs import Output
    from se2net.cutout.compose import Style
    from se2net.refine import Settings

    settings = Settings.from_options(crf, edge_guided)
    wanted = Output(output, format.replace("jpeg", "jpg"), Style.from_options(background, crop, threshold))
    photos, checkpoint = batch.find_photos(inputs, out, recursive), locate(model)
    predictor = se2net.load(checkpoint, device)
    out.mkdir(parents=True, exist_ok=True)
    command = checkpoint, checkpoint.stat().st_mtime_ns, settings, output, format, background, crop, threshold
    journal = batch.Journal(out, repr(command))
    jobs = batch.plan(photos, wanted, journal.targets(), keep=[Path(background)] if Path(background).is_file() else [])
    left = [job for job in jobs if not journal.holds(job)]
    if len(left) < len(jobs):
        _tell(f"Resuming: {len(jobs) - len(left)} of {len(jobs)} are done already.")
    failures = 0
    for outcome in _track(batch.run(predictor, left, settings, wanted), len(left)):
        failures += outcome.failed
        if not outcome.failed:
            journal.add(outcome.job)
        if outcome.message:
            _tell(f"{'error' if outcome.failed else 'note'}: {outcome.message}")
    journal.close()
    _tell(f"{len(jobs) - failures} of {len(jobs)} written to {out}")
    raise typer.Exit(1 if failures else 0)


@cli.command()
def app(
    model: Annotated[list[str] | None, Option(help=MODEL_HELP + " Offered first; may be repeated.")] = None,
    device: Device = None,
    host: Annotated[str | None, Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, Option(show_default="the first free one from 7860")] = None,
) -> None:
    """Start the page."""
    from se2net.server.launch import serve

    serve(model or [], device, host, port)


@cli.command()
def evaluate(
    images: Annotated[Path, Argument(help="A folder of photos.")],
    masks: Annotated[Path, Argument(help="A folder of ground-truth masks with the same stems.")],
    model: Annotated[str | None, Option(help=MODEL_HELP, show_default=DEFAULT_MODEL)] = None,
    predictions: Annotated[Path | None, Option(help="Score this folder of maps instead of a model.")] = None,
    every: Annotated[int, Option(min=1, help="Score every nth image. 35 on DUTS-TR is the validation split.")] = 1,
    brief: Annotated[bool, Option("--brief", help="Score the unrefined mask alone, which is quicker.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    plot: Annotated[Path | None, Option(help="Draw precision against recall in a PNG, SVG or PDF.")] = None,
    device: Device = None,
) -> None:
    """Score each stage, the edges and each refinement setting against ground truth."""
    from rich.console import Console
    from rich.table import Table

    from se2net.evaluation.metrics import TITLES
    from se2net.evaluation.pairs import find_by_stem, find_pairs
    from se2net.evaluation.scoring import measure_model, measure_predictions, plot_curves, total

    if model and predictions:
        raise SE2NetError("give --model or --predictions, not both")
    if plot:
        _need("matplotlib", "plot")
        if plot.suffix not in (".png", ".svg", ".pdf"):
            raise SE2NetError(f"{plot}: a plot is a .png, .svg or .pdf file")
    pairs = find_pairs(images, masks)[::every]
    if predictions:
        measured = measure_predictions(find_by_stem(predictions, [pair.mask.stem for pair in pairs]), pairs)
    else:
        measured = measure_model(se2net.load(model or DEFAULT_MODEL, device), pairs, brief)
    totals = total(_track(measured, len(pairs)))

    report: dict[str, dict[str, dict[str, float]]] = {}
    table = Table("Map", *TITLES.values(), title=f"{len(pairs)} images", box=None)
    for (branch, step), scores in totals.items():
        summary = report.setdefault(branch, {})[step] = scores.summary()
        table.add_row(f"{branch}: {step}", *(f"{summary[name]:.4f}" if name in summary else "" for name in TITLES))
    if as_json:
        print(json.dumps({"images": len(pairs)} | report, indent=2))
    else:
        Console(width=110).print(table)
    if plot:
        plot_curves(totals, plot)


@cli.command()
def export(
    out: Annotated[Path, Option("--out", "-o", dir_okay=False, help="The .onnx file to write.")],
    model: Model = DEFAULT_MODEL,
) -> None:
    """Write a model as ONNX."""
    _need("onnxscript", "onnx")
    if out.suffix != ".onnx":
        raise SE2NetError(f"{out}: the file's name must end in .onnx")
    from se2net.model import checkpoint
    from se2net.model.export import export_onnx

    export_onnx(checkpoint.load(locate(model)), out)
    _tell(f"Written to {out}")


cli.command()(train)


def _need(package: str, extra: str) -> None:
    if not find_spec(package):
        raise SE2NetError(f'this needs the "{extra}" extra: run `pip install {package}`')


def _track(items: Iterable[T], total: int) -> Iterable[T]:
    from rich.console import Console
    from rich.progress import track

    return track(items, "", total, console=Console(stderr=True), disable=total < 2)


def _tell(message: str) -> None:
    """One line on standard error. A file's name cannot break the line or send the terminal a command."""
    print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in message), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as Ctrl-C does, tidying up
    try:
        cli(arguments)
    except (SE2NetError, OSError) as error:
        for line in f"error: {error}".split("\n"):
            _tell(line)
        sys.exit(1)
