"""Reading video with PyAV, as upright 8-bit RGB in the colours of BT.709."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.filter import Graph
from av.stream import Disposition
from av.video import VideoFrame, VideoStream

from se2net.errors import SE2NetError
from se2net.image import Photo, read_photo
from se2net.image.forms import HDR_TRANSFERS
from se2net.threads import THREADS
from se2net.video.clip import MAX_FRAME_PIXELS, Clip, Frame

# FFmpeg gets an open file and no protocol, so nothing in a clip can make it open another file or a URL.
ONLY_THIS_FILE = {"format_whitelist": "mov,matroska", "protocol_whitelist": "none"}
KEEP_ALPHA = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # the default decoders drop it
WIDE_PRIMARIES = (9, 11, 12)  # BT.2020 and the two P3s, by ITU-T H.273 code
BT709, UNSPECIFIED, BT601 = 1, 2, 6
SHORT_BY = 0.25  # seconds: a file that ends this long before its header says so was cut off
TONE_MAPPED = "it is HDR, and was tone-mapped to SDR"


@contextmanager
def opened(path: Path) -> Iterator[InputContainer]:
    """Whatever goes wrong while a clip is read becomes an error that names it."""
    try:
        with path.open("rb") as file, av.open(file, "r", container_options=ONLY_THIS_FILE) as container:
            yield container
    except av.FFmpegError as error:
        raise SE2NetError(f"{path}: damaged or cut off ({error.strerror})") from None


def open_video(path: Path) -> Clip:
    """Go through the packets, so that a clip that was cut off is refused before any work is spent on it."""
    with opened(path) as container:
        stream, count, end = _picture(container, path), 0, 0.0
        for packet in container.demux():
            if packet.is_corrupt:
                raise SE2NetError(f"{path}: damaged or cut off at {end:.1f} s")
            if packet.pts is not None and packet.time_base:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            count += packet.stream is stream and packet.size > 0 and not packet.is_discard
        if not count:
            raise SE2NetError(f"{path}: it has no frames")
        if end < (promised := (container.duration or 0) / av.time_base) - SHORT_BY:
            raise SE2NetError(f"{path}: cut off at {end:.1f} s of {promised:.1f} s")
        notes = [TONE_MAPPED] * (stream.codec_context.color_trc in HDR_TRANSFERS)
        notes += ["it has several sound tracks, and only the main one is kept"] * (len(container.streams.audio) > 1)
        size, has_sound = (stream.codec_context.width, stream.codec_context.height), bool(container.streams.audio)
        return Clip(path, size, count, partial(_frames, path), _rate(stream), 0, has_sound, tuple(notes))


def _picture(container: InputContainer, path: Path) -> VideoStream:
    streams = [stream for stream in container.streams.video if Disposition.attached_pic not in stream.disposition]
    if not streams:
        raise SE2NetError(f"{path}: it has no picture")
    if streams[0].codec_context is None:
        raise SE2NetError(f"{path}: its codec cannot be decoded: save it as H.264")
    return streams[0]


def _frames(path: Path) -> Iterator[Frame]:
    """A frame lasts until the next one starts, so each is held back until then."""
    with opened(path) as container:
        stream, last, to_photo = _picture(container, path), None, None
        tick, usual = _fraction(stream.time_base), 1 / _rate(stream)
        for frame in _decoded(container, stream):
            start = last.end if last and frame.pts is None else (frame.pts or 0) * tick
            if frame.is_corrupt:
                raise SE2NetError(f"{path}: damaged at {float(start):.1f} s")
            if last and start <= last.start:  # it would never be on screen
                continue
            if last:
                yield last._replace(end=start)
            to_photo = to_photo or _converter(frame, stream)
            last = Frame(to_photo(frame), start, start + (frame.duration * tick or usual))
        if not last:
            raise SE2NetError(f"{path}: none of its frames can be decoded")
        yield last


def _decoded(container: InputContainer, stream: VideoStream) -> Iterator[VideoFrame]:
    decoder = stream.codec_context
    if decoder.name in KEEP_ALPHA and "1" in (stream.metadata.get("alpha_mode"), stream.metadata.get("ALPHA_MODE")):
        decoder = av.CodecContext.create(KEEP_ALPHA[decoder.name], "r")  # type: ignore[assignment]
    decoder.options = {"err_detect": "explode", "max_pixels": str(2 * MAX_FRAME_PIXELS)}
    decoder.thread_count = THREADS
    for packet in container.demux(stream):
        yield from decoder.decode(packet)


def _converter(first: VideoFrame, stream: VideoStream) -> Callable[[VideoFrame], Photo]:
    """Every frame gets the first one's size, since a call's or a screen's recording can change its own midway."""
    stretch = min(max(_fraction(stream.sample_aspect_ratio or 1), Fraction(1, 4)), Fraction(4))
    options = f"{max(round(first.width * stretch), 1)}:{first.height}:flags=bicubic+accurate_rnd+full_chroma_int"
    if first.color_trc in HDR_TRANSFERS:
        options += ":out_transfer=bt709:out_primaries=bt709:intent=perceptual"
    elif first.color_primaries in WIDE_PRIMARIES:
        options += ":out_primaries=bt709"
    # Players take an unlabelled clip for BT.709 if it is HD.
    matrix = first.colorspace if first.colorspace != UNSPECIFIED else BT709 if first.height >= 720 else BT601
    source = f"video_size={first.width}x{first.height}:pix_fmt={first.format.name}:time_base=1/1000"
    graph = Graph()
    graph.link_nodes(
        graph.add("buffer", f"{source}:colorspace={matrix}:range={first.color_range}"),
        graph.add("scale", options),
        graph.add("format", "rgba" if any(part.is_alpha for part in first.format.components) else "rgb24"),
        graph.add("buffersink"),
    ).configure()
    upright = _turner(first)

    def to_photo(frame: VideoFrame) -> Photo:
        frame.colorspace = matrix
        graph.vpush(frame)
        pixels = np.ascontiguousarray(upright(graph.vpull().to_ndarray()))
        return read_photo(pixels) if pixels.shape[2] == 4 else Photo(pixels)

    return to_photo


def _turner(frame: VideoFrame) -> Callable[[np.ndarray], np.ndarray]:
    """The display matrix takes (x, y) to (ax + cy, bx + dy). Phones use it for quarter turns and for mirrors."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = np.frombuffer(bytes(stored), np.int32)[:5].tolist() if stored else (1, 0, 0, 0, 1)
    if abs(b) > abs(a):
        return lambda pixels: pixels.swapaxes(0, 1)[:: 1 if b > 0 else -1, :: 1 if c > 0 else -1]
    return lambda pixels: pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def _rate(stream: VideoStream) -> Fraction:
    return min(_fraction(stream.guessed_rate or 30), Fraction(240))  # with no steady rate, FFmpeg guesses 1,000


def _fraction(rational: object) -> Fraction:
    return Fraction(rational.numerator, rational.denominator)  # type: ignore[attr-defined]
