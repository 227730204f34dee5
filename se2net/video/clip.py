"""A clip or an animation on disk, and its frames."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from se2net.errors import SE2NetError, TooLarge
from se2net.extras import require
from se2net.image import Photo, forms
from se2net.image.photo import Size
from se2net.image.read import decode, opened

SUFFIXES = frozenset([".mp4", ".m4v", ".mov", ".webm", ".mkv"])
ANIMATIONS = ("GIF", "WEBP", "PNG")
MAX_FRAME_PIXELS = 36_000_000  # 8K
NO_CLIP = "not an MP4, MOV, WebM or MKV clip, nor an animated GIF, WebP or PNG"


class Frame(NamedTuple):
    photo: Photo
    start: Fraction  # in seconds
    end: Fraction


@dataclass(frozen=True)
class Clip:
    path: Path
    size: Size  # as it is stored: a frame is upright, and has square pixels
    count: int  # of frames
    frames: Callable[[], Iterator[Frame]]  # each call reads the file from its start
    rate: Fraction  # frames in a second, as the file states it
    plays: int = 0  # how often an animation plays; 0 is for ever
    has_sound: bool = False
    notes: tuple[str, ...] = ()


def has_video_name(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def is_video(path: Path) -> bool:
    """Tell by a file's first bytes. One that cannot be read is no video."""
    try:
        with path.open("rb") as file:
            return forms.is_video(file.read(32))
    except OSError:
        return False


def is_animation(path: Path) -> bool:
    try:
        with opened(path) as image:
            return image.format in ANIMATIONS and getattr(image, "is_animated", False)
    except SE2NetError:
        return False


def open_clip(source: str | os.PathLike[str]) -> Clip:
    """Check a file and count its frames, without decoding them all."""
    if not isinstance(source, str | os.PathLike):
        raise SE2NetError(f"a clip is given by its path, not as {type(source).__name__}")
    if not (path := Path(source)).is_file():
        raise SE2NetError(f"{path}: there is no such file")
    if is_video(path):
        require("video", f"{path}: a video")
        from se2net.video.decode import open_video

        clip = open_video(path)
    elif is_animation(path):
        clip = _open_animation(path)
    else:
        raise SE2NetError(f"{path}: {NO_CLIP}")
    if clip.size[0] * clip.size[1] > MAX_FRAME_PIXELS:
        raise TooLarge(f"{path}: its frames are larger than the limit of {MAX_FRAME_PIXELS // 10**6} megapixels")
    return clip


def _open_animation(path: Path) -> Clip:
    with opened(path) as image:
        size, kind, loop, last = image.size, image.format, image.info.get("loop"), image.n_frames  # type: ignore[attr-defined]
        first = int(image.info.get("default_image", False))  # an APNG's picture for viewers that cannot play it
        image.seek(first)
        usual = _seconds_shown(image)
    # A GIF counts its repeats, and the others count their plays.
    plays = 1 if loop is None else loop + (kind == "GIF" and loop > 0)

    def frames() -> Iterator[Frame]:
        start = Fraction(0)
        with opened(path) as image:
            for number in range(first, last):
                image.seek(number)
                end, photo = start + _seconds_shown(image), decode(image)
                yield Frame(Photo(photo.rgb, photo.alpha, photo.profile), start, end)
                start = end

    return Clip(path, size, last - first, frames, 1 / usual, plays)


def _seconds_shown(image: Image.Image) -> Fraction:
    """Browsers show a frame of 10 ms or less for 100 ms, and files count on that."""
    image.load()  # a WebP gives its frame's duration only then
    milliseconds = Fraction(image.info.get("duration", 0)).limit_denominator(1000)
    return milliseconds / 1000 if milliseconds > 10 else Fraction(1, 10)
