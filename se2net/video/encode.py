"""Writing video with PyAV: each frame at its own time, the source's sound, and none of the source's tags."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from fractions import Fraction
from heapq import merge
from itertools import chain
from typing import IO, NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video import VideoFrame, VideoStream
from av.video.codeccontext import VideoCodecContext

from se2net.errors import SE2NetError
from se2net.image import Photo
from se2net.threads import THREADS
from se2net.video.clip import Clip, Frame
from se2net.video.decode import BT709, opened

TICK = Fraction(1, 90_000)  # the usual frame rates are whole numbers of these
LIMITED_RANGE = 1
SOUND_BITS = 160_000  # in a second


class Codecs(NamedTuple):
    video: str
    options: dict[str, str]
    pixels: tuple[str, str]  # the format without alpha, and with it
    sound: str
    copied: tuple[str, ...]  # sound in these codecs is not encoded again


CODECS = {
    "webm": Codecs(
        "libvpx-vp9",
        {"deadline": "realtime", "cpu-used": "6", "lag-in-frames": "0", "crf": "20", "b": "0"},
        ("yuv420p", "yuva420p"),
        "libopus",
        ("opus", "vorbis"),
    ),
    "mov": Codecs(
        "prores_ks",
        # A fixed quantiser of 4, which FFmpeg counts in 118ths, is four times as quick as a search for one.
        {"profile": "4444", "flags": "+qscale", "global_quality": "472"},
        ("yuv444p10le", "yuva444p10le"),
        "pcm_s16le",
        ("aac", "alac", "pcm_s"),
    ),
    "mp4": Codecs("libx264", {"preset": "veryfast", "crf": "18"}, ("yuv420p", ""), "aac", ("aac", "alac", "mp3")),
}


def write_video(frames: Iterable[Frame], file: IO[bytes], kind: str, source: Clip) -> None:
    """Write frames that are sRGB and of one size."""
    frames, codecs = iter(frames), CODECS[kind]
    first = next(frames)
    with opened(source.path) if source.has_sound else nullcontext() as with_sound:
        try:
            with av.open(file, "w", format=kind) as container:
                stream = _video_stream(container, codecs, first, source)
                pictures = _encoded(chain([first], frames), stream)
                sound = _sound(with_sound, container, codecs) if with_sound else ()
                for packet in merge(pictures, sound, key=lambda packet: (packet.dts or 0) * packet.time_base):
                    container.mux(packet)
        except av.FFmpegError as error:
            raise SE2NetError(f"{source.path}: it cannot be written as {kind} ({error.strerror})") from None


def _encoded(frames: Iterable[Frame], stream: VideoStream) -> Iterator[av.Packet]:
    lengths: dict[int | None, int] = {}

    def timed(picture: VideoFrame | None) -> Iterator[av.Packet]:
        for packet in stream.encode(picture):
            packet.duration = lengths.pop(packet.pts)  # or the last frame would get the usual length
            yield packet

    for frame in frames:
        picture = _picture(frame.photo, stream.codec_context)
        picture.pts, picture.time_base = round(frame.start / TICK), TICK
        lengths[picture.pts] = round(frame.end / TICK) - picture.pts
        yield from timed(picture)
    yield from timed(None)


def _video_stream(container: OutputContainer, codecs: Codecs, first: Frame, source: Clip) -> VideoStream:
    stream = container.add_stream(codecs.video, source.rate, codecs.options, time_base=TICK)
    assert isinstance(stream, VideoStream)
    width, height = first.photo.size
    even = codecs.video == "libx264"  # H.264 holds no odd side
    encoder = stream.codec_context
    encoder.width, encoder.height = width + even * (width % 2), height + even * (height % 2)
    encoder.pix_fmt = codecs.pixels[first.photo.alpha is not None]
    encoder.time_base, encoder.thread_count, encoder.color_range = TICK, THREADS, LIMITED_RANGE
    encoder.colorspace = encoder.color_primaries = encoder.color_trc = BT709
    return stream


def _picture(photo: Photo, encoder: VideoCodecContext) -> VideoFrame:
    pixels = photo.rgb if photo.alpha is None else cv2.merge([_bled(photo.rgb, photo.alpha), photo.alpha])
    pixels = cv2.copyMakeBorder(
        pixels, 0, encoder.height - photo.size[1], 0, encoder.width - photo.size[0], cv2.BORDER_REPLICATE
    )
    return VideoFrame.from_ndarray(np.asarray(pixels, np.uint8), "rgb24" if photo.alpha is None else "rgba").reformat(
        format=encoder.pix_fmt,
        dst_colorspace="itu709",
        dst_color_range=LIMITED_RANGE,
        dst_color_trc=BT709,
        dst_color_primaries=BT709,
        threads=1,
    )


def _bled(rgb: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Carry the object's colours a few pixels outwards. A lossy codec would mix the black there into its outline."""
    size = alpha.shape[1], alpha.shape[0]
    small = max(size[0] // 4, 1), max(size[1] // 4, 1)
    shown = cv2.threshold(alpha, 0, 255, cv2.THRESH_BINARY)[1]
    total, weight = (
        cv2.blur(cv2.resize(planes, small, interpolation=cv2.INTER_AREA).astype(np.float32), (3, 3))
        for planes in (rgb, shown)
    )
    means = cv2.convertScaleAbs(total / (weight[..., None] + 1e-3), alpha=255)
    return cv2.copyTo(rgb, alpha, cv2.resize(means, size, interpolation=cv2.INTER_NEAREST))


def _sound(source: InputContainer, container: OutputContainer, codecs: Codecs) -> Iterator[av.Packet]:
    """The packets of the source's main sound track, for a new stream of the container."""
    old = source.streams.best("audio")
    assert isinstance(old, av.AudioStream)
    if old.codec_context is None:
        raise av.DecoderNotFoundError(1, "its sound cannot be decoded")
    if old.codec_context.codec.canonical_name.startswith(codecs.copied):
        new = container.add_stream_from_template(old)
        for packet in source.demux(old):
            if packet.size:
                packet.stream = new
                yield packet
        return
    layout = "mono" if old.codec_context.channels == 1 else "stereo"
    encoded = container.add_stream(codecs.sound, 48_000, layout=layout, bit_rate=SOUND_BITS)
    assert isinstance(encoded, av.AudioStream)
    for samples in source.decode(old):
        yield from encoded.encode(samples)
    yield from encoded.encode()
