"""Strokes, clicks and picks on a finished result. The clicks use the real SAM 2.1, which they download."""

import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from helpers import ASTRONAUT, COFFEE, disc, iou, pixels

from se2net import SE2NetError
from se2net.cutout.selection import Pick, Selection, Stroke
from se2net.image import WHOLE, Window
from se2net.result import Prediction
from se2net.settings import Settings
from se2net.windows import boxed

CUP, SAUCER = (290, 220), (130, 280)
LEFT, RIGHT, NOWHERE = (0.22, 0.7), (0.78, 0.56), (0.55, 0.05)


def edited(photo, *edits):
    return photo.finish(Settings(selection=Selection(edits=edits))).alpha


@pytest.fixture(scope="module")
def cup(predictor):
    return predictor.open(COFFEE)


@pytest.mark.parametrize("keep", [True, False])
def test_a_stroke_changes_nothing_beyond_its_margin_and_only_one_way(cup, keep):
    before, after = edited(cup).astype(int), edited(cup, Stroke(keep, 20 / 600, ((0.13, 0.65),)))
    assert not (after != before)[~disc((600, 400), (78, 260), 28)].any()
    assert after[260, 78] == 255 * keep and ((after - before) * (1 if keep else -1)).min() == 0 < np.ptp(after - before)


def test_the_finest_brush_erases_two_pixels(cup):
    after = edited(cup, Stroke(False, 1 / 600, ((280 / 600, 220 / 400), (320 / 600, 220 / 400))))
    assert (255 - after[210:230, 300].astype(int)).sum() / 255 == pytest.approx(2, abs=0.5)
    assert after[219:221, 300].max() < 64


def test_the_last_pick_wins_and_a_miss_changes_nothing(predictor, two_objects):
    photo = predictor.open(two_objects)

    def sides(*picks):
        alpha = edited(photo, *(Pick(*pick) for pick in picks))
        return alpha[:, :480].any(), alpha[:, 480:].any()

    assert sides(("drop", RIGHT), ("only", RIGHT)) == (False, True)
    assert sides(("only", RIGHT), ("add", LEFT)) == sides(("only", NOWHERE)) == (True, True)
    island = Stroke(True, 0.005, (NOWHERE,))
    assert edited(photo, island)[25, 495] and not edited(photo, island, Pick("drop", NOWHERE))[25, 495]


def test_a_click_takes_a_touching_thing_away_and_another_brings_it_back(cup, coffee, predictor, monkeypatch):
    cup.result()
    cup.segmenter()
    monkeypatch.setattr(predictor, "forward", lambda _: pytest.fail("a second pass"))
    monkeypatch.setattr("se2net.runtime.sam.Embedding", lambda *_, **__: pytest.fail("a second embedding"))
    alone = cup.result(exclude=[SAUCER]).alpha
    assert alone[CUP[::-1]] == 255 and not alone[200:330, 80:160].any()
    np.testing.assert_array_equal(alone[:60], coffee.alpha[:60])
    again = cup.result(exclude=[SAUCER], include=[(330, 360)]).alpha
    assert again[360, 330] == 255 and (again >= alone).all()
    np.testing.assert_array_equal(cup.result(exclude=[(580, 20)]).alpha, coffee.alpha)


def test_a_click_adds_what_a_box_left_out(command, predictor, two_objects, tmp_path):
    both = predictor.predict(two_objects).mask > 0.5
    options = "--box", "550,130,850,430", "--include", "200,350", "--include", "220,130", "--output", "mask"
    assert command("predict", two_objects, *options, "-o", tmp_path / "mask.png").status == 0
    found = pixels(tmp_path / "mask.png") > 127
    assert iou(found[:, 480:], both[:, 480:]) > 0.97 and iou(found[:, :480], both[:, :480]) > 0.6


def test_offline_a_click_fails_in_one_line_and_nothing_else_needs_sam(tmp_path):
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    line = [sys.executable, "-m", "se2net", "predict", ASTRONAUT, "--model", "mobile", "-o", tmp_path / "a.png"]
    done = subprocess.run([*line, "--exclude", "150,300"], env=env, capture_output=True, text=True)
    assert done.returncode == 1 and "cannot be downloaded" in done.stderr.splitlines()[0]
    assert "Traceback" not in done.stderr and subprocess.run(line, env=env).returncode == 0


def test_too_many_clicks_are_refused(cup):
    with pytest.raises(SE2NetError, match="60 clicks at most"):
        cup.result(include=[CUP] * 61)


@pytest.mark.parametrize(("wider_finds", "steps_back"), [("cake", True), ("candle", False)])
def test_a_box_that_finds_only_a_detail_steps_back(wider_finds, steps_back):
    box, things = Window(0.3, 0.3, 0.7, 0.7), {"cake": 66, "candle": 15}

    def look(window):
        radius = things["candle" if window == box.grown(0.08) else wider_finds]
        scene = np.where(disc((336, 336), (168, 168), radius), np.float32(9), np.float32(-9))
        return Prediction({"region": cv2.resize(scene[window.slices((336, 336))], (336, 336))[None]}, window)

    window = boxed(look, box, (800, 800)).window
    assert window != WHOLE and (window != box.grown(0.08)) == steps_back
