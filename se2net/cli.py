"""The `se2net` command. Each command imports what it needs, so that `--help` answers at once."""

import os
import signal
import sys
import warnings
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import se2net
from se2net.console import tell, track
from se2net.errors import SE2NetError
from se2net.extras import require
from se2net.hub import DEFAULT_MODEL, DETAIL, label, locate, shipped
from se2net.options import FINDING, GROUPS, those_of
from se2net.training.cli import add_kinds, train

cli = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

MODEL_HELP = "A shipped model's name, a checkpoint file or a Hugging Face repo id."
Model = Annotated[str, Option(help=MODEL_HELP)]
DetailModel = Annotated[str | None, Option(help="A detail stage of your own.", show_default="the shipped one")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1 or mps.", show_default="the best one present")]
ClipFormat = Literal["webm", "mov", "mp4", "webp", "gif", "png"]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"se2net {se2net.__version__}")
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Salient object detection with SE²Net."""


def _with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each option in options.py, in place of its **options."""
    *own, _ = signature(command).parameters.values()
    for title, group in GROUPS.items():
        for name, option in group.items():
            flag = Option(help=option.help, metavar=option.metavar, rich_help_panel=title)
            kind: Any = Annotated[option.text | None if option.default is None else option.text, flag]
            own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=option.default, annotation=kind))
    command.__signature__ = Signature(own)  # type: ignore[attr-defined]
    return command


@cli.command()
@_with_options
def predict(
    inputs: Annotated[list[Path], Argument(help="Photos, clips, folders, or - for standard input.")],
    out: Annotated[Path, Option("--out", "-o", help="A folder; or for one input, a file, or - for standard output.")],
    model: Model = DEFAULT_MODEL,
    recursive: Annotated[bool, Option("--recursive", "-r", help="Look in subfolders too.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace any file in the way, but no input.")] = False,
    report: Annotated[Path | None, Option(help="Write a line of JSON for each photo to this file.")] = None,
    clips: Annotated[bool | None, Option(help="Take a folder's videos too, and animations whole.")] = None,
    clip_format: Annotated[ClipFormat | None, Option(help="For clips that go into a folder.")] = None,
    detail_model: DetailModel = None,
    device: Device = None,
    **options: Any,
) -> None:
    """Cut out the salient object, or write its maps. The same command resumes a run that was stopped."""
    from se2net.batch import command
    from se2net.batch.record import RecordFault
    from se2net.batch.targets import output_for
    from se2net.settings import Request

    request, output = Request.from_options(**those_of(FINDING, options)), output_for(out, options)
    files = [locate(model), locate(detail_model or DETAIL), options["mask"], Path(options["background"])]
    try:
        failures = command.predict(
            inputs,
            out,
            request,
            output,
            lambda: se2net.load(model, device, detail_model),
            options=repr([se2net.__version__, sorted(options.items())]),
            other_inputs=[path for path in files if path and path.is_file()],
            recursive=recursive,
            overwrite=overwrite,
            report_file=report,
            clips=clips,
            clip_format=clip_format,
        )
    except RecordFault as fault:
        raise SE2NetError(str(fault)) from fault
    raise typer.Exit(1 if failures else 0)


@cli.command()
def app(
    model: Annotated[list[str] | None, Option(help=MODEL_HELP + " Offered first; may be repeated.")] = None,
    detail_model: DetailModel = None,
    device: Device = None,
    host: Annotated[str | None, Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, Option(show_default="the first free one from 7860")] = None,
) -> None:
    """Start the page and the HTTP route."""
    require("app", "the page")
    from se2net.server.launch import serve

    serve(model or [], detail_model, device, host, port)


@cli.command()
def evaluate(
    images: Annotated[Path, Argument(help="A folder of photos.")],
    masks: Annotated[Path, Argument(help="A folder of ground-truth masks with the same stems.")],
    model: Annotated[list[str] | None, Option(help=MODEL_HELP + " May be repeated.")] = None,
    predictions: Annotated[list[Path] | None, Option(help="Score this folder of maps. May be repeated.")] = None,
    every: Annotated[int, Option(min=1, help="Score every nth image. 35 on DUTS-TR is the validation split.")] = 1,
    step: Annotated[list[str] | None, Option(help="Score only this step, such as Detail. May be repeated.")] = None,
    brief: Annotated[bool, Option("--brief", help="Score the unrefined mask alone: --step Fusion.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    plot: Annotated[Path | None, Option(help="Draw precision against recall in a PNG, SVG or PDF.")] = None,
    detail_model: DetailModel = None,
    device: Device = None,
) -> None:
    """Score each stage, the edges, each refinement and the detail stage against ground truth."""
    require("plot" if plot else "evaluate")
    from se2net.evaluation import report
    from se2net.evaluation.pairs import find_by_stem, find_pairs
    from se2net.evaluation.scoring import measure_model, measure_predictions, total
    from se2net.refine import FUSION

    if plot:
        if plot.suffix not in (".png", ".svg", ".pdf"):
            raise SE2NetError(f"{plot}: a plot is a .png, .svg or .pdf file")
        if plot.resolve().parent in (folder.resolve() for folder in (images, masks, *(predictions or []))):
            raise SE2NetError(f"{plot}: a plot does not go among the inputs")
    pairs, totals = find_pairs(images, masks)[::every], {}
    only = [*(step or []), FUSION] if brief else step or []
    for name in model or ([] if predictions else [DEFAULT_MODEL]):
        measured = measure_model(se2net.load(name, device, detail_model), pairs, only)
        totals[name] = total(track(measured, len(pairs)))
    for folder in predictions or []:
        measured = measure_predictions(find_by_stem(folder, [pair.image.stem for pair in pairs]), pairs)
        totals[os.fspath(folder)] = total(track(measured, len(pairs)))
    if as_json:
        print(report.as_json(totals, len(pairs)))
    else:
        report.print_tables(totals, len(pairs))
    if plot:
        report.plot_curves(totals, plot)


@cli.command()
def export(
    out: Annotated[Path, Option("--out", "-o", dir_okay=False, help="The .onnx file to write.")],
    model: Annotated[str, Option(help=MODEL_HELP + ' Or "detail", for the detail stage.')] = DEFAULT_MODEL,
    int8: Annotated[bool, Option("--int8", help="Store the weights in 8 bits, for a quarter of the size.")] = False,
) -> None:
    """Write a model or a detail stage as ONNX."""
    require("onnx")
    if out.suffix != ".onnx":
        raise SE2NetError(f"{out}: the file's name must end in .onnx")
    from se2net.model.export import export_onnx

    export_onnx(locate(model), out, int8)
    tell(f"{label(model)} written to {out}")


@cli.command("compile")
def compile_graphs(
    models: Annotated[list[str] | None, Argument(help="Checkpoint files.", show_default="the shipped ones")] = None,
) -> None:
    """Write a graph beside each checkpoint. A CPU then runs it more quickly, and without torch."""
    require("onnx")
    from se2net.runtime.compile import compile_graph

    for model in models or [*shipped(), DETAIL.stem]:
        tell(f"{label(model)} compiled to {compile_graph(locate(model))}")


cli.command()(train)
cli.command()(add_kinds)


def main(arguments: list[str] | None = None) -> None:
    for name in ("SIGTERM", "SIGHUP"):  # stop as Ctrl-C does, tidying up; but not under nohup
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    warnings.filterwarnings("ignore", "Image size .* decompression bomb")  # we have a limit of our own
    try:
        cli(arguments)
    except (SE2NetError, OSError) as error:
        for line in f"error: {error}".split("\n"):
            tell(line)
        sys.exit(1)
