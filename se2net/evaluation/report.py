"""Scores as a table, as JSON and as precision-recall curves."""

import io
import json
from collections.abc import Mapping
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from se2net.console import printable
from se2net.evaluation.metrics import TITLES, Scores
from se2net.evaluation.scoring import Row
from se2net.files import atomic_write
from se2net.refine import FUSION
from se2net.settings import DETAIL

Totals = Mapping[str, Mapping[Row, Scores]]  # by the name of a model or a folder


def print_tables(totals: Totals, images: int) -> None:
    for name, rows in totals.items():
        table = Table("Map", *TITLES.values(), title=Text(printable(f"{name}, {images} images")), box=None)
        for (branch, step), scores in rows.items():
            summary = scores.summary()
            table.add_row(f"{branch}: {step}", *(f"{summary[key]:.4f}" if key in summary else "" for key in TITLES))
        Console(width=140).print(table)


def as_json(totals: Totals, images: int) -> str:
    """By branch and step. Several models go under "models", by name."""
    reports: dict[str, dict[str, dict[str, dict[str, float]]]] = {name: {} for name in totals}
    for name, rows in totals.items():
        for (branch, step), scores in rows.items():
            reports[name].setdefault(branch, {})[step] = scores.summary()
    body = next(iter(reports.values())) if len(reports) == 1 else {"models": reports}
    return json.dumps({"images": images, **body}, indent=2)


def curves(totals: Totals) -> dict[str, Scores]:
    """Choose what to plot, by label: every region step of one model, or the main steps of several."""
    chosen: dict[str, Scores] = {}
    for name, rows in totals.items():
        steps = {step: scores for (branch, step), scores in rows.items() if branch == "region"}
        if len(totals) == 1:
            return steps
        steps = {step: scores for step, scores in steps.items() if step in (FUSION, DETAIL)} or steps
        chosen |= {name if len(steps) == 1 else f"{name}: {step}": scores for step, scores in steps.items()}
    return chosen


def plot_curves(totals: Totals, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.5, 4.5), dpi=160, layout="constrained")
    axes, chosen = figure.subplots(), curves(totals)
    lines = [axes.plot(scores.mean("recall"), scores.mean("precision"), linewidth=1.2)[0] for scores in chosen.values()]
    axes.set(xlabel="Recall", ylabel="Precision")
    axes.grid(alpha=0.3)
    for text in axes.legend(lines, list(chosen)).get_texts():
        text.set_parse_math(False)  # a name is not a formula
    figure.savefig(file := io.BytesIO(), format=path.suffix[1:])
    atomic_write(path, file.getvalue())
