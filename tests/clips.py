"""Clips for the tests: drawn here, and written and read by PyAV and Pillow alone."""

from fractions import Fraction

import av
import cv2
import numpy as np
from PIL import Image, ImageSequence

TIMES = (0, 40, 100, 130, 200, 240)  # in milliseconds, and uneven
COLOURS = ((200, 30, 40), (30, 180, 60), (40, 60, 210), (230, 220, 200))


def quarters(size=(96, 64)):
    """Four colours, so that a turn, a mirror or a wrong matrix shows."""
    return cv2.resize(np.array(COLOURS, np.uint8).reshape(2, 2, 3), size, interpolation=cv2.INTER_NEAREST)


def corners(rgb):
    height, width = rgb.shape[:2]
    return rgb[height // 4 :: height // 2, width // 4 :: width // 2, :3][:2, :2].astype(int)


def write(path, frames, codec="libx264", pixels="yuv420p", sound=None, change=None, full=False, times=TIMES, **options):
    """`change` is given the stream before the first frame. `sound` is a codec, for half a second of a tone."""
    with av.open(path, "w", container_options=options) as container:
        container.metadata["location"] = "+48.8577+002.2950/"
        height, width = frames[0].shape[:2]
        stream = container.add_stream(
            codec, 25, width=width, height=height, pix_fmt=pixels, time_base=Fraction(1, 1000)
        )
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.codec_context.colorspace, stream.codec_context.color_range = 1, 1 + full
        stream.codec_context.options = {"x265-params": "log-level=none"} if codec == "libx265" else {}
        if change:
            change(stream)
        if sound:
            track = container.add_stream(sound, 48_000, layout="mono")
            track.metadata["handler_name"] = "recorded at +48.8577"
            wave = np.sin(np.arange(24_000, dtype=np.float32) * 2 * np.pi * 440 / 48_000)[None] / 2
            samples = av.AudioFrame.from_ndarray(wave, "flt", "mono")
            samples.sample_rate, samples.pts = 48_000, 0
            container.mux([*track.encode(samples), *track.encode()])
        for rgb, time in zip(frames, times, strict=False):
            frame = av.VideoFrame.from_ndarray(rgb, "rgba" if rgb.shape[2] == 4 else "rgb24")
            frame = frame.reformat(format=pixels, dst_colorspace="itu709", dst_color_range=1 + full)
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read(path):
    """Each frame's start in milliseconds, and its RGBA."""
    if path.suffix in (".gif", ".webp", ".png"):
        frames = [(np.asarray(f.convert("RGBA")), f.info["duration"]) for f in ImageSequence.Iterator(Image.open(path))]
        return np.cumsum([0] + [length for _, length in frames[:-1]]).tolist(), [rgba for rgba, _ in frames]
    with av.open(path) as container:
        stream = container.streams.video[0]
        decoder = av.CodecContext.create("libvpx-vp9", "r") if path.suffix == ".webm" else stream.codec_context
        frames = [frame for packet in container.demux(stream) for frame in decoder.decode(packet)]
        return [round(1000 * f.pts * stream.time_base) for f in frames], [f.to_ndarray(format="rgba") for f in frames]


def scene(*placed, size=(640, 360), seed=0):
    """RGBA things, each with its corner, on a noisy floor. Gives the frame, and each thing's true mask."""
    canvas, masks = Image.new("RGB", size, "#8f9a94"), []
    for thing, corner in placed:
        canvas.paste(thing, corner, thing)
        (mask := Image.new("L", size)).paste(thing.getchannel("A"), corner)
        masks.append(np.asarray(mask) > 127)
    noise = np.random.default_rng(seed).normal(0, 3, (size[1], size[0], 3))
    return (np.asarray(canvas) + noise).clip(0, 255).astype(np.uint8), masks
