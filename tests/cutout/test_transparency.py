import numpy as np
import pytest
from helpers import COFFEE, iou, pixels
from PIL import Image, ImageDraw, ImageFont

from se2net.cutout.selection import Selection, Stroke
from se2net.pipeline import OpenPhoto
from se2net.settings import Settings


@pytest.fixture(scope="module")
def sticker(coffee):
    picture = Image.new("RGBA", (600, 480))
    picture.paste(coffee.cutout())
    ImageDraw.Draw(picture).text((300, 445), "morning club", "#222", ImageFont.load_default(36), "mm")
    return np.asarray(picture)


def test_a_picture_that_is_cut_out_keeps_all_that_shows(predictor, sticker):
    result = predictor.predict(sticker)
    np.testing.assert_array_equal(result.alpha, sticker[..., 3])
    cut = np.asarray(result.cutout())
    np.testing.assert_array_equal(cut[cut[..., 3] > 0, :3], sticker[cut[..., 3] > 0, :3])
    assert "already cut out" in result.notes[0]


def test_things_can_still_be_taken_from_it(predictor, sticker):
    largest, boxed = predictor.predict(sticker, largest=True), predictor.predict(sticker, box=(70, 10, 490, 395))
    erase = Selection(edits=(Stroke(False, 0.06, ((0.1, 0.93), (0.9, 0.93))),))
    erased = OpenPhoto(predictor, largest.photo, largest.prediction).finish(Settings(selection=erase))
    for result in (largest, boxed, erased):
        assert not result.alpha[425:].any() and iou(result.alpha[:400] > 127, sticker[:400, :, 3] > 127) > 0.97


@pytest.mark.parametrize("shape", ["rounded", "border", "round", "hole"])
def test_a_photo_with_transparent_corners_or_borders_is_still_cut_out(predictor, coffee, shape):
    draw = ImageDraw.Draw(alpha := Image.new("L", (600, 400), 255 * (shape == "hole")))
    if shape == "round":
        draw.ellipse((0, 0, 599, 399), 255)
    elif shape == "hole":
        draw.ellipse((520, 20, 580, 80), 0)
    else:
        draw.rounded_rectangle((40, 8, 559, 395) if shape == "border" else (0, 0, 599, 399), 60, 255)
    result = predictor.predict(np.dstack([pixels(COFFEE), alpha]))
    assert iou(result.mask > 0.5, (coffee.mask > 0.5) & (np.asarray(alpha) > 0)) > 0.9 and not result.notes


def test_colours_under_an_alpha_of_0_change_nothing(predictor):
    rgba, results = np.dstack([pixels(COFFEE), np.full((400, 600), 255, np.uint8)]), []
    for hidden in ((0, 0, 0), (255, 0, 255)):
        rgba[:, :150] = (*hidden, 0)
        results.append(np.asarray(predictor.predict(rgba).cutout()))
    np.testing.assert_array_equal(*results)
