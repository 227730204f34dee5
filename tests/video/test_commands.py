"""Clips through the shell and Python."""

import shutil
import signal
import subprocess
import sys
import time

import clips
import cv2
import numpy as np
import pytest
from clips import TIMES, scene
from helpers import CAT, COFFEE, ROOT
from PIL import Image

from se2net import SE2NetError

MAGENTA = (255, 0, 255)


@pytest.fixture(scope="module")
def frames(predictor):
    cup = predictor.predict(COFFEE).cutout(size=(120, 120))
    return [scene((cup, (30 + 20 * n, 30)), size=(320, 180), seed=n) for n in range(4)]


@pytest.fixture
def clip(frames, tmp_path):
    return clips.write(tmp_path / "clip.mp4", [rgb for rgb, _ in frames], sound="aac")


@pytest.fixture
def sticker(frames, tmp_path):
    first, *rest = (Image.fromarray(rgb) for rgb, _ in frames)
    first.save(tmp_path / "sticker.gif", append_images=rest, duration=80, loop=0)
    return tmp_path / "sticker.gif"


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".se2net.sqlite")


@pytest.mark.parametrize("name", ["cut.webm", "cut.mov", "cut.png"])
def test_a_cut_out_has_the_object_s_alpha_and_nothing_of_the_background(command, clip, frames, tmp_path, name):
    assert command("predict", clip, "-o", tmp_path / name).status == 0
    times, made = clips.read(tmp_path / name)
    assert times == list(TIMES[:4])
    for rgba, (_, (truth,)) in zip(made, frames, strict=True):
        assert ((rgba[..., 3] > 127) ^ truth).sum() < 0.06 * truth.sum()
        assert rgba[cv2.dilate(truth.view(np.uint8), np.ones((41, 41))) == 0].max() < 20


def test_the_shell_and_python_write_the_same_look(command, predictor, clip, tmp_path):
    assert command("predict", clip, "--background", "ff00ff", "--crop", "-o", tmp_path / "a.mp4").status == 0
    assert predictor.save_clip(clip, tmp_path / "b.mp4", background=MAGENTA, crop=True) == []
    (_, shell), (_, python) = clips.read(tmp_path / "a.mp4"), clips.read(tmp_path / "b.mp4")
    np.testing.assert_array_equal(shell, python)
    assert abs(shell[0].shape[1] - 180) <= 4  # one crop holds the cup's whole way
    assert np.abs(shell[0][2, -2, :3].astype(int) - MAGENTA).max() < 8


def test_the_iterator_and_a_mask_agree(predictor, clip, tmp_path):
    times, results = zip(*predictor.predict_clip(clip), strict=True)
    assert predictor.save_clip(clip, tmp_path / "m.png", only_mask=True) == ["a png file holds no sound"]
    assert [round(1000 * time) for time in times] == list(TIMES[:4])
    np.testing.assert_array_equal(
        [rgba[..., 0] for rgba in clips.read(tmp_path / "m.png")[1]], [r.alpha for r in results]
    )


def test_an_animation_stays_a_still_unless_it_is_asked_for_whole(quick, sticker, tmp_path):
    def count(name, *options):
        assert quick(sticker, "-o", tmp_path / name, "--overwrite", *options).status == 0
        return getattr(Image.open(tmp_path / name), "n_frames", 1)

    assert [count("a.png"), count("a.webp", "--no-clips")] == [1, 1]
    assert [count("a.png", "--clips"), count("a.webp"), count("a.gif")] == [4, 4, 4]


def test_a_folder_s_clips_are_named_until_they_are_asked_for(quick, clip, sticker, tmp_path):
    shutil.copy(CAT, tmp_path / "clip.jpg")
    (tmp_path / "bad.mov").write_bytes(b"no clip")
    run = quick(tmp_path, "-o", tmp_path / "out")
    assert run.status == 0 and names(tmp_path / "out") == ["clip.png", "sticker.png"]
    assert "clip.mp4: a video in a folder is left alone without --clips" in run.err and "only the first" in run.err

    run = quick(tmp_path, "-o", tmp_path / "out", "--clips")
    assert run.status == 1 and "bad.mov: not an MP4" in run.err
    assert names(tmp_path / "out") == ["clip.png", "clip.webm", "sticker.png", "sticker.webp"]
    assert "3 of 4 are done already" in quick(tmp_path, "-o", tmp_path / "out", "--clips").err


@pytest.mark.parametrize(
    "options, message",
    [
        (["-o", "a.mp4"], "an mp4 file cannot be transparent"),
        (["-o", "a.webm", "--output", "edge"], "a cut-out or a mask"),
        (["-o", "a.webm", "--clip-format", "gif"], "does not fit"),
        (["-o", "-"], "standard output"),
        (["-o", "clip.mp4", "--background", "blur"], "never replaced"),
        (["-o", "a.mkv"], "neither a folder nor"),
    ],
)
def test_what_cannot_be_written_is_refused_at_once(quick, clip, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    run = quick(clip, *options)
    assert run.status == 1 and message in run.err and names(tmp_path) == ["clip.mp4"]


def test_another_s_file_is_left_and_a_photo_is_no_clip(quick, predictor, clip, tmp_path):
    (mine := tmp_path / "mine.webm").write_bytes(b"mine")
    assert "was left as it is" in quick(clip, "-o", mine).err and mine.read_bytes() == b"mine"
    assert "nor an animated" in quick(CAT, "-o", tmp_path / "cat.gif").err
    with pytest.raises(SE2NetError, match="a video, not a photo"):
        predictor.predict(clip)
    with pytest.raises(SE2NetError, match="never replaced"):
        predictor.save_clip(clip, clip, background="blur")


@pytest.mark.parametrize("options", [[], ["--crop"]])
def test_a_stopped_run_ends_soon_and_leaves_no_file(frames, tmp_path, options):
    path = clips.write(tmp_path / "long.mp4", [frames[0][0]] * 500, times=range(0, 20_000, 40))
    with subprocess.Popen(
        [sys.executable, "-m", "se2net", "predict", path, "-o", tmp_path / "a.webm", *options], cwd=ROOT
    ) as run:
        while run.poll() is None and not list(tmp_path.glob(".partial-*")):
            time.sleep(0.1)
        time.sleep(1)
        run.send_signal(signal.SIGTERM)
        run.wait(15)
    assert run.returncode and names(tmp_path) == ["long.mp4"]
