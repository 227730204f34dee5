"""From a clip's file to the file of its cut-out or its mask."""

import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from PIL import Image

from se2net.cutout.compose import cut_out, styled_mask
from se2net.cutout.framing import Layout, lay_out
from se2net.cutout.style import Style
from se2net.errors import SE2NetError
from se2net.extras import require
from se2net.image import Photo, colour
from se2net.result import NOTHING_SALIENT, Saliency
from se2net.settings import Request
from se2net.threads import ahead, in_threads
from se2net.video.animation import write_animation
from se2net.video.clip import Clip, Frame
from se2net.video.steady import follow

if TYPE_CHECKING:
    from se2net.predictor import Predictor

VIDEOS, ANIMATIONS = ("webm", "mov", "mp4"), ("webp", "gif", "png")
Placed = tuple[Frame, np.ndarray, Layout | None]  # a frame, its alpha, and the clip's crop if it has one


class FrameResult(NamedTuple):
    time: float  # in seconds
    result: Saliency


@dataclass(frozen=True)
class ClipOutput:
    format: str
    style: Style = Style()
    kind: str = "cutout"

    def __post_init__(self) -> None:
        if self.format not in VIDEOS + ANIMATIONS:
            raise SE2NetError(
                f"cannot write a clip as {self.format!r}: the formats are {', '.join(VIDEOS + ANIMATIONS)}"
            )
        if self.kind not in ("cutout", "mask"):
            raise SE2NetError(f"a clip gives a cut-out or a mask, not {self.kind} output")
        if self.format == "mp4" and self.kind == "cutout" and self.style.background is None:
            raise SE2NetError("an mp4 file cannot be transparent: choose a background, or webm or mov")
        if self.format in VIDEOS:
            require("video", f"a {self.format} file")

    @property
    def suffix(self) -> str:
        return f".{self.format}"

    def picture(self, photo: Photo, alpha: np.ndarray, layout: Layout | None = None) -> Photo:
        """Make one finished frame, in sRGB."""
        if self.kind == "mask":
            return Photo(cv2.cvtColor(styled_mask(photo, alpha, self.style), cv2.COLOR_GRAY2RGB))
        made = cut_out(photo, alpha, self.style, layout)
        rgb = colour.convert(Image.fromarray(made.rgb), made.profile, None) if made.profile else made.rgb
        return Photo(rgb, made.alpha)


def format_of(suffix: str) -> str:
    return suffix.lower().lstrip(".").replace("apng", "png")


def render(
    predictor: "Predictor",
    clip: Clip,
    request: Request,
    output: ClipOutput,
    path: Path,
    watch: Callable[[Saliency], None] = lambda result: None,
) -> list[str]:
    """Write the result to `path`, and give the notes for the user. `watch` is called with each frame's result."""
    found = False

    def masks() -> Iterator[tuple[Frame, np.ndarray]]:
        nonlocal found
        for frame, result in follow(predictor, ((frame, frame.photo) for frame in clip.frames()), request, eager=True):
            found = found or not result.is_empty
            watch(result)
            yield frame, result.alpha

    def finished(item: Placed) -> Frame:
        frame, alpha, layout = item
        return frame._replace(photo=output.picture(frame.photo, alpha, layout))

    with ExitStack() as stack:
        placed: Iterable[Placed] = ((frame, alpha, None) for frame, alpha in masks())
        if output.style.crop:
            spool = stack.enter_context(tempfile.TemporaryFile(dir=path.parent))
            placed = _in_one_crop(masks(), clip, output.style, spool)
        file = stack.enter_context(path.open("w+b"))
        frames = stack.enter_context(closing(ahead(in_threads(finished, placed))))
        if output.format in ANIMATIONS:
            write_animation(frames, file, output.format, clip.plays)
        else:
            from se2net.video.encode import write_video

            write_video(frames, file, output.format, clip)
    silenced = [f"a {output.format} file holds no sound"] * (clip.has_sound and output.format in ANIMATIONS)
    return [*clip.notes, *silenced, *[NOTHING_SALIENT] * (not found)]


def _in_one_crop(
    masks: Iterable[tuple[Frame, np.ndarray]], clip: Clip, style: Style, spool: IO[bytes]
) -> Iterator[Placed]:
    """Crop to everywhere that the object goes. The masks wait in `spool` until that is known."""
    everywhere, lengths = np.zeros((), np.uint8), []
    for frame, alpha in masks:
        everywhere = np.maximum(everywhere, styled_mask(frame.photo, alpha, style))
        lengths.append(spool.write(zlib.compress(alpha.tobytes(), 1)))
    layout = lay_out(everywhere, style)
    spool.seek(0)
    alphas = (np.frombuffer(zlib.decompress(spool.read(length)), np.uint8) for length in lengths)
    return (
        (frame, alpha.reshape(everywhere.shape), layout) for frame, alpha in zip(clip.frames(), alphas, strict=True)
    )
