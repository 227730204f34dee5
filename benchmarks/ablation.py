"""The paper's Figure 5 and Table 3 at a small size: does the edge branch help, and does each stage?"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure

import se2net
from se2net.evaluation.metrics import Scores, measure
from se2net.evaluation.pairs import Pair, find_pairs
from se2net.image import read_mask, read_photo, to_uint8
from se2net.refine import FUSION

# By name: what it changes in the recipe, and its seeds.
VARIANTS = {
    "edge and region": ([], (0, 1)),
    "region only": (["edge_branch=false"], (0, 1)),
    "five stages": (["stages=5"], (0,)),
}
Steps = dict[str, dict[str, float]]  # by step, a run's scores


def scores_of(model: Path, pairs: list[Pair]) -> Steps:
    predictor = se2net.load(model)
    totals: dict[str, Scores] = {}
    for pair in pairs:
        photo, truth = read_photo(pair.image), read_mask(pair.mask)
        for step, region in predictor.predict_logits(photo).maps("region", photo.size).items():
            totals.setdefault(step, Scores()).add(measure(to_uint8(region), truth, structural=False))
    return {step: scores.summary() for step, scores in totals.items()}


def plot(runs: dict[str, list[Steps]], path: Path) -> None:
    """One line for each run, through its stages, and its fusion as a dot at the right."""
    figure = Figure(figsize=(8, 3.2), dpi=110, layout="constrained")
    for axes, (score, title) in zip(figure.subplots(1, 2), {"max_f": "max F ↑", "mae": "MAE ↓"}.items(), strict=True):
        for number, (name, seeds) in enumerate(runs.items()):
            for seed, steps in enumerate(seeds):
                *stages, fusion = (scores[score] for scores in steps.values())
                axes.plot(np.arange(len(stages)) + 1, stages, f"C{number}.-", label=None if seed else name)
                axes.plot(6, fusion, f"C{number}o")
        axes.set_xticks(range(1, 7), [*"12345", FUSION])
        axes.set(xlabel="Stage", title=title)
        axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path)


def main(
    data: Path, images: Path, masks: Path, steps: int = 1200, precision: str = "no", out: Path = Path("runs/ablation")
) -> None:
    """Train five networks on DATA, which is DUTS-TR, and score them on IMAGES and MASKS. The same command resumes."""
    runs: dict[str, list[Steps]] = {name: [] for name in VARIANTS}
    for name, (settings, seeds) in VARIANTS.items():
        for seed in seeds:
            folder = out / f"{name.replace(' ', '-')}-{seed}-{steps}"
            if not (scores := folder / "scores.json").exists():
                options = [f"--data={data}", f"--out={folder}", f"--steps={steps}", f"--seed={seed}", "--validations=1"]
                options += [f"--precision={precision}", *(f"--set={setting}" for setting in settings)]
                subprocess.run([sys.executable, "-m", "se2net", "train", "ablation", *options], check=True)
                scores.write_text(json.dumps(scores_of(folder / "best.safetensors", find_pairs(images, masks))))
            runs[name].append(json.loads(scores.read_text()))
            cells = (f"{step} {found['max_f']:.4f} / {found['mae']:.4f}" for step, found in runs[name][-1].items())
            print(f"{name}, seed {seed}:", ", ".join(cells), flush=True)
    plot(runs, out / "ablation.png")


if __name__ == "__main__":
    typer.run(main)
