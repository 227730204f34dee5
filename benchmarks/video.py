"""How steady and how right a clip's cut-out is, beside each frame taken as a photo: on DAVIS 2016, and on pans."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import typer
from rich.progress import track

import se2net
from se2net.image import is_image, read_mask, read_photo
from se2net.predictor import Predictor
from se2net.video.motion import places

PAN_FRAMES, PAN_STEP, PAN_NOISE = 12, (3.4, 1.3), 4  # the step is in pixels, and the noise's deviation in levels
WAYS = ("frame by frame", "as a clip")
cli = typer.Typer(add_completion=False)


def alphas(
    predictor: Predictor, frames: list[np.ndarray], way: str, box: tuple[int, ...] | None = None
) -> list[np.ndarray]:
    results = map(predictor.predict, frames) if way == WAYS[0] else predictor.predict_frames(frames, box=box)
    return [result.alpha for result in results]


def change(masks: list[np.ndarray], flows: Iterable[np.ndarray]) -> float:
    """The mean change of alpha once the motion is taken out, per thousand of the object's area.

    Each flow leads from a frame's pixels to the frame before. It is NaN where they have no place there.
    """
    changed, area = 0.0, 0.0
    for (before, now), flow in zip(pairwise(masks), flows, strict=True):
        x, y = cv2.split(places(flow, now.shape[::-1]))
        known = (x >= 0) & (y >= 0) & (x <= now.shape[1] - 1) & (y <= now.shape[0] - 1)
        moved = cv2.remap(before, np.nan_to_num(x), np.nan_to_num(y), cv2.INTER_LINEAR)
        changed, area = changed + cv2.absdiff(moved, now)[known].sum(), area + np.maximum(moved, now)[known].sum()
    return 1000 * changed / max(area, 1)


def estimated_flows(frames: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Farnebäck's method at full size, which is not the product's. It counts where it agrees in both directions."""
    for before, now in pairwise(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames):
        back, forth = (
            cv2.calcOpticalFlowFarneback(a, b, np.empty(0), 0.5, 5, 15, 2, 5, 1.1, 0)
            for a, b in ((now, before), (before, now))
        )
        x, y = cv2.split(places(back, now.shape[::-1]))
        back[np.linalg.norm(back + cv2.remap(forth, x, y, cv2.INTER_LINEAR), axis=2) > 1] = np.nan
        yield back


def pan(rgb: np.ndarray) -> list[np.ndarray]:
    """The camera moves over a photo by fractions of a pixel, and each frame has its own noise."""
    rng, step = np.random.default_rng(0), np.array(PAN_STEP)
    size = (np.array(rgb.shape[1::-1]) - np.ceil(PAN_FRAMES * step)).astype(int).tolist()
    frames = (cv2.warpAffine(rgb, np.c_[np.eye(2), -n * step], size, flags=cv2.INTER_CUBIC) for n in range(PAN_FRAMES))
    return [(frame + rng.normal(0, PAN_NOISE, frame.shape)).clip(0, 255).astype(np.uint8) for frame in frames]


def print_rows(rows: dict[str, list[list[float]]], columns: str) -> None:
    for way, scores in rows.items():
        print(f"{way}: {columns}", *(f"{mean:.3f}" for mean in np.mean(scores, 0)))


@cli.command()
def pans(photos: Path, model: str = "dinov2") -> None:
    """Score steadiness where the true motion is known, on a folder of photos."""
    predictor, rows = se2net.load(model), {way: list[list[float]]() for way in WAYS}
    for path in track(sorted(filter(is_image, photos.iterdir()))):
        frames = pan(read_photo(path).within(1280).to_srgb())
        flows = [np.full((*frames[0].shape[:2], 2), PAN_STEP, np.float32)] * (PAN_FRAMES - 1)
        for way in WAYS:
            rows[way].append([change(alphas(predictor, frames, way), flows)])
    print_rows(rows, "change")


@cli.command()
def davis(
    root: Path, split: str = "val", model: str = "dinov2", most: int = 1000, box: bool = False, alone: bool = True
) -> None:
    """Score the `most` first frames of each clip. With --box, the first frame's true box is followed instead.

    --no-alone leaves out the score of the frames as photos.
    """
    lines = (root / "ImageSets/480p" / f"{split}.txt").read_text().splitlines()
    predictor, rows = se2net.load(model), {way: list[list[float]]() for way in WAYS[box or not alone :]}
    for name in sorted({line.split("/")[3] for line in lines}):
        paths = sorted((root / "JPEGImages/480p" / name).glob("*.jpg"))[:most]
        frames = [read_photo(path).rgb for path in paths]
        truths = [read_mask(root / "Annotations/480p" / name / f"{path.stem}.png") for path in paths]
        x, y, width, height = cv2.boundingRect(truths[0].astype(np.uint8))
        flows = list(estimated_flows(frames))
        for way in rows:
            masks = alphas(predictor, frames, way, (x, y, x + width, y + height) if box else None)
            pairs = zip((mask > 127 for mask in masks), truths, strict=True)
            ious = [((mask & truth).sum() + 1e-9) / ((mask | truth).sum() + 1e-9) for mask, truth in pairs]
            rows[way].append([float(np.mean(ious)), change(masks, flows)])
        print(name, *(f"{scores[-1][0]:.3f} / {scores[-1][1]:.1f}" for scores in rows.values()), sep="  ", flush=True)
    print_rows(rows, "IoU and change")


if __name__ == "__main__":
    cli()
