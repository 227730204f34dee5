"""Clips in and out: what a file holds is kept, and what is wrong with one is named."""

import socket

import av
import clips
import numpy as np
import pytest
from clips import TIMES, corners, quarters
from PIL import Image

from se2net import SE2NetError
from se2net.image import Photo
from se2net.video.animation import write_animation
from se2net.video.clip import open_clip
from se2net.video.encode import write_video

FRAMES = [np.roll(quarters(), n, 1) for n in range(len(TIMES))]


def rewritten(source, target, change=lambda photo: photo):
    clip, kind = open_clip(source), target.suffix[1:]
    frames = (frame._replace(photo=change(frame.photo)) for frame in clip.frames())
    with target.open("w+b") as file:
        if kind in ("gif", "webp", "png"):
            write_animation(frames, file, kind, clip.plays)
        else:
            write_video(frames, file, kind, clip)
    return target


def left_half(photo):
    alpha = np.zeros(photo.rgb.shape[:2], np.uint8)
    alpha[:, : alpha.shape[1] // 2 - 8] = 255
    return Photo(photo.rgb * (alpha[..., None] > 0), alpha)


@pytest.mark.parametrize(
    "name, codec, pixels, full",
    [
        ("a.mp4", "libx264", "yuv420p", False),
        ("a.mkv", "libx264", "yuv420p", True),
        ("a.mov", "libx265", "yuv420p10le", False),
        ("a.mov", "prores_aw", "yuv422p10le", False),
        ("a.webm", "libvpx-vp9", "yuv420p", False),
    ],
)
def test_every_form_gives_the_same_colours_and_times(tmp_path, name, codec, pixels, full):
    clip = open_clip(clips.write(tmp_path / name, FRAMES, codec, pixels, full=full))
    frames = list(clip.frames())
    assert [round(1000 * frame.start) for frame in frames] == list(TIMES) and clip.count == len(TIMES)
    assert np.abs(corners(frames[0].photo.rgb) - corners(FRAMES[0])).max() <= 4


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_frames_are_turned_and_mirrored_as_a_player_shows_them(tmp_path, degrees, mirrored):
    path = clips.write(tmp_path / "a.mp4", FRAMES, change=lambda s: s.set_display_rotation(degrees, hflip=mirrored))
    expected = np.rot90(FRAMES[0], degrees // 90)[:, :: -1 if mirrored else 1]
    rgb = next(open_clip(path).frames()).photo.rgb
    assert rgb.shape == expected.shape and np.abs(corners(rgb) - corners(expected)).max() <= 4


def test_pixels_that_are_not_square_are_made_so(tmp_path):
    path = clips.write(tmp_path / "a.mp4", FRAMES, change=lambda s: setattr(s.codec_context, "sample_aspect_ratio", 2))
    assert next(open_clip(path).frames()).photo.size == (192, 64)


def test_hdr_is_tone_mapped_with_a_note(tmp_path):
    def as_hlg(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = 18, 9

    clip = open_clip(clips.write(tmp_path / "a.mov", FRAMES[:1], "libx265", "yuv420p10le", change=as_hlg))
    red = corners(next(clip.frames()).photo.rgb)[0, 0]
    assert "tone-mapped" in clip.notes[0]
    assert red[0] > 150 and red[1] < clips.COLOURS[0][1]  # BT.2020's red is deeper than BT.709's


@pytest.mark.parametrize("kind", ["webm", "mov", "webp", "gif", "png"])
def test_a_file_keeps_alpha_colours_and_times(tmp_path, kind):
    target = rewritten(clips.write(tmp_path / "a.mp4", FRAMES), tmp_path / f"b.{kind}", left_half)
    times, frames = clips.read(target)
    assert times == list(TIMES)
    for rgba in frames:
        assert rgba[:, :36, 3].min() >= 250 and rgba[:, 44:, 3].max() <= 5
        assert np.abs(corners(rgba) - corners(FRAMES[0]))[:, 0].max() <= 6
    assert next(open_clip(target).frames()).photo.alpha[:, 44:].max() <= 5


@pytest.mark.parametrize("kind", ["gif", "webp", "png"])
@pytest.mark.parametrize("source", ["gif", "webp", "png"])
def test_an_animation_keeps_its_pauses_and_plays_and_no_frame_shows_through(tmp_path, source, kind):
    images = [Image.fromarray(frame) for frame in FRAMES[:3]]
    plays = {"loop": 2 if source == "gif" else 3}
    images[0].save(path := tmp_path / f"a.{source}", append_images=images[1:], duration=[50, 0, 700], **plays)
    changes = iter([lambda photo: Photo(photo.rgb, np.full((64, 96), 255, np.uint8)), left_half, left_half])
    clip = open_clip(rewritten(path, tmp_path / f"b.{kind}", lambda photo: next(changes)(photo)))
    frames = list(clip.frames())
    assert [round(1000 * (frame.end - frame.start)) for frame in frames] == [50, 100, 700] and clip.plays == 3
    assert not frames[1].photo.alpha[:, 44:].any()


def test_a_fast_clip_keeps_its_length_as_a_gif(tmp_path):
    source = clips.write(tmp_path / "a.mov", FRAMES * 5, "prores_aw", "yuv422p10le", times=range(0, 240, 8))
    frames = list(open_clip(rewritten(source, tmp_path / "b.gif")).frames())
    assert abs(frames[-1].end - list(open_clip(source).frames())[-1].end) <= 0.015


@pytest.mark.parametrize("kind", ["webm", "mov", "mp4"])
@pytest.mark.parametrize("name, codec", [("a.mp4", "aac"), ("a.mkv", "libopus")])
def test_sound_is_kept_in_step_and_tags_are_not(tmp_path, name, codec, kind):
    source = clips.write(tmp_path / name, FRAMES, sound=codec)
    target = rewritten(source, tmp_path / f"b.{kind}")
    assert b"48.8577" in source.read_bytes() and b"48.8577" not in target.read_bytes()
    with av.open(target) as container:
        assert not any("location" in key.lower() for key in container.metadata)
        parts = list(container.decode(audio=0))
    wave = np.concatenate([part.to_ndarray()[0] for part in parts])
    assert abs(np.abs(np.fft.rfft(wave)).argmax() * 48_000 / len(wave) - 440) < 5
    assert abs(len(wave) / 48_000 - 0.5) < 0.05 and abs(parts[0].time - clips.read(target)[0][0] / 1000) < 0.03


def test_an_odd_size_is_padded_for_mp4_alone(tmp_path):
    source = clips.write(tmp_path / "a.webm", [quarters((95, 63))] * 2, "libvpx-vp9")
    sizes = [clips.read(rewritten(source, tmp_path / name))[1][0].shape[:2] for name in ("b.mp4", "b.webm", "b.mov")]
    assert sizes == [(64, 96), (63, 95), (63, 95)]


@pytest.mark.parametrize("name, options", [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_clip_that_was_cut_off_is_refused_before_any_work(tmp_path, name, options):
    noise = list(np.random.default_rng(0).integers(0, 255, (40, 64, 96, 3), np.uint8))
    path = clips.write(tmp_path / name, noise, times=range(0, 1600, 40), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(SE2NetError, match=f"{name}: .*cut off"):
        open_clip(path)


def test_damage_inside_a_clip_is_named(tmp_path):
    noise = list(np.random.default_rng(0).integers(0, 255, (20, 64, 96, 3), np.uint8))
    data = bytearray((path := clips.write(tmp_path / "a.mp4", noise, times=range(0, 800, 40))).read_bytes())
    data[len(data) // 2 : len(data) // 2 + 5000] = bytes(5000)
    path.write_bytes(data)
    with pytest.raises(SE2NetError, match="a.mp4: damaged"):
        list(open_clip(path).frames())


def test_a_playlist_opens_no_other_file_and_no_url(tmp_path):
    real = clips.write(tmp_path / "real.mp4", FRAMES)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.mp4"
        lists = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n", f"ffconcat version 1.0\nfile {real.name}\n"
        for text in lists:
            (path := tmp_path / "list.mp4").write_text(text)
            with pytest.raises(SE2NetError, match="not an MP4"):
                open_clip(path)
        with pytest.raises(SE2NetError, match="no such file"):
            open_clip(url)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_frames_keep_the_first_size_when_a_recording_changes_its_own(tmp_path):
    with av.open(tmp_path / "a.webm", "w") as container:
        stream = container.add_stream("libvpx-vp9", 25, width=96, height=64)
        for number, size in enumerate([(96, 64), (48, 32)]):
            with av.open(clips.write(tmp_path / "part.webm", [quarters(size)], "libvpx-vp9")) as part:
                packet = next(part.demux())
                packet.stream, packet.pts, packet.dts = stream, 40 * number, 40 * number
                container.mux(packet)
    first, second = (frame.photo for frame in open_clip(tmp_path / "a.webm").frames())
    assert first.size == second.size and np.abs(corners(first.rgb) - corners(second.rgb)).max() <= 6
