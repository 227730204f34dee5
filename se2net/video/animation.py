"""Writing an animated GIF, WebP or PNG, one frame at a time.

Pillow encodes each picture, and the frames are joined here, because its `save_all` holds them all in memory.
"""

import struct
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
from PIL import GifImagePlugin, Image, PngImagePlugin

from se2net.errors import SE2NetError
from se2net.image import Photo, encode, to_image
from se2net.video.clip import Frame

WEBP_QUALITY = 90
CLEAR_INDEX = 255  # in a GIF's palette
LONGEST = 65_535  # what the formats' 16-bit fields hold


def write_animation(frames: Iterable[Frame], file: IO[bytes], kind: str, plays: int) -> None:
    """Write frames that are sRGB and of one size. `plays` is 0 for an endless loop."""
    {"gif": _write_gif, "webp": _write_webp, "png": _write_png}[kind](frames, file, min(plays, LONGEST))


def _timed(frames: Iterable[Frame], per_second: int, shortest: int) -> Iterator[tuple[Photo, int]]:
    """Each picture and its duration in ticks, so that errors of rounding do not add up.

    Browsers slow down a frame of 10 ms or less, so one under `shortest` gives its time to the next.
    """
    origin, written, dropped = None, 0, None
    for frame in frames:
        origin = frame.start if origin is None else origin
        ticks = round((frame.end - origin) * per_second) - written
        dropped = frame.photo if ticks < shortest else None
        if not dropped:
            yield frame.photo, min(ticks, LONGEST)
            written += ticks
    if dropped and not written:
        yield dropped, shortest


def _write_gif(frames: Iterable[Frame], file: IO[bytes], plays: int) -> None:
    for number, (photo, ticks) in enumerate(_timed(frames, 100, 2)):
        if max(photo.size) > LONGEST:
            raise SE2NetError(f"a gif file holds {LONGEST} pixels a side at most")
        image = _with_palette(photo)
        if not number:
            repeats = {} if plays == 1 else {"loop": max(plays - 1, 0)}
            header, _ = GifImagePlugin.getheader(image.copy(), info={"transparency": CLEAR_INDEX} | repeats)
            file.writelines(header)
        # Disposal 2 clears each frame, or it would show through the next.
        options: dict[str, Any] = {
            "duration": 10 * ticks,
            "disposal": 2,
            "transparency": CLEAR_INDEX,
            "include_color_table": True,
        }
        file.writelines(GifImagePlugin.getdata(image, **options))
    file.write(b";")


def _with_palette(photo: Photo) -> Image.Image:
    """A GIF's pixel is opaque or clear. Only the opaque ones choose the palette."""
    shown = np.ones(photo.rgb.shape[:2], bool) if photo.alpha is None else photo.alpha > 127
    indices, palette = np.full(shown.shape, CLEAR_INDEX, np.uint8), list[int]()
    if shown.any():
        reduced = Image.fromarray(photo.rgb[shown][None]).quantize(CLEAR_INDEX, Image.Quantize.MEDIANCUT)
        indices[shown], palette = np.asarray(reduced)[0], (reduced.getpalette() or [])[: 3 * CLEAR_INDEX]
    image = Image.fromarray(indices)
    image.putpalette(bytes(palette).ljust(768, b"\0"))
    return image


def _write_webp(frames: Iterable[Frame], file: IO[bytes], plays: int) -> None:
    def chunk(name: bytes, data: bytes) -> bytes:
        return name + struct.pack("<I", len(data)) + data

    for number, (photo, ticks) in enumerate(_timed(frames, 1000, 11)):
        sides = b"".join((side - 1).to_bytes(3, "little") for side in photo.size)
        if not number:  # the flags say that it is animated and may have alpha
            file.write(chunk(b"RIFF", b"WEBP") + chunk(b"VP8X", b"\x12\0\0\0" + sides))
            file.write(chunk(b"ANIM", struct.pack("<IH", 0, plays)))
        still = encode(photo, "webp", WEBP_QUALITY)[12:]
        picture = still[18:] if still.startswith(b"VP8X") else still
        # The last flag has the frame replace the one before it.
        file.write(chunk(b"ANMF", bytes(6) + sides + ticks.to_bytes(3, "little") + b"\x02" + picture))
    length = file.tell() - 8
    if length >= 2**32:
        raise SE2NetError("a webp file holds 4 GB at most: use webm")
    file.seek(4)
    file.write(struct.pack("<I", length))


def _write_png(frames: Iterable[Frame], file: IO[bytes], plays: int) -> None:
    put, sequence, count, control_at = PngImagePlugin.putchunk, 0, 0, 0
    for count, (photo, ticks) in enumerate(_timed(frames, 1000, 11), 1):
        chunks = PngImagePlugin.getchunks(to_image(photo), compress_level=3)
        if count == 1:
            file.write(b"\x89PNG\r\n\x1a\n")
            put(file, *chunks[0][:2])
            control_at = file.tell()
            put(file, b"acTL", bytes(8))
        put(file, b"fcTL", struct.pack(">5I2H2B", sequence, *photo.size, 0, 0, ticks, 1000, 0, 0))
        pixels = b"".join(data for name, data, _ in chunks if name == b"IDAT")
        put(file, *((b"IDAT", pixels) if count == 1 else (b"fdAT", struct.pack(">I", sequence + 1), pixels)))
        sequence += 1 if count == 1 else 2
    put(file, b"IEND", b"")
    file.seek(control_at)
    put(file, b"acTL", struct.pack(">2I", count, plays))
