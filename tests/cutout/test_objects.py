import numpy as np
import pytest
from helpers import COFFEE, disc, iou, pixels
from PIL import Image

from se2net import SE2NetError
from se2net.cutout.selection import Selection, Stroke
from se2net.image import Photo
from se2net.pipeline import OpenPhoto
from se2net.result import Prediction
from se2net.settings import Settings

LEFT, RIGHT = (200, 350), (700, 280)


@pytest.mark.parametrize(
    ("option", "left", "right"),
    [
        ({}, 1, 1),
        ({"keep": [RIGHT]}, 0, 1),
        ({"keep": [RIGHT, LEFT]}, 1, 1),
        ({"drop": [RIGHT]}, 1, 0),
        ({"largest": True}, 1, 0),
        ({"box": (550, 130, 850, 430)}, 0, 1),
    ],
)
def test_choosing_among_objects(predictor, two_objects, option, left, right):
    mask = predictor.predict(two_objects, **option).mask
    assert (mask[LEFT[::-1]], mask[RIGHT[::-1]]) == (left, right)
    assert (mask[:, :480].max(), mask[:, 480:].max()) == (left, right)


@pytest.mark.parametrize(
    ("keep", "cause"), [([(490, 10)], "no object"), ([(900, 10)], "900×500"), (RIGHT, "each point")]
)
def test_a_bad_point_is_named(predictor, two_objects, keep, cause):
    with pytest.raises(SE2NetError, match=cause):
        predictor.predict(two_objects, keep=keep)


def test_a_rough_stroke_is_enough(predictor):
    """A bar that was left out is painted with a wider brush, a little off its middle."""
    rgb = np.full((600, 800, 3), (225, 228, 232), np.uint8)
    ball, bar = disc((800, 600), (200, 300), 120), np.zeros((600, 800), bool)
    bar[280:320, 480:720] = True
    rgb[ball], rgb[bar] = (190, 40, 40), (30, 60, 150)
    first = predictor.predict(rgb, box=(70, 170, 330, 430))
    assert not first.mask[bar].any()

    def edited(*strokes):
        selection = Selection(first.settings.selection.box, edits=strokes)
        return OpenPhoto(predictor, first.photo, first.prediction).finish(Settings(selection=selection)).mask > 0.5

    paint = Stroke(True, 27 / 800, ((0.625, 0.505), (0.875, 0.495)))
    assert iou(edited(paint)[:, 400:], bar[:, 400:]) > 0.9 and iou(edited(paint)[:, :400], ball[:, :400]) > 0.98
    assert not edited(paint, Stroke(False, 0.06, paint.points))[:, 400:].any()


def test_a_mask_from_elsewhere_is_used_as_it_is(command, predictor, tmp_path):
    mask = disc((600, 400), (100, 100), 50).astype(np.uint8) * 255
    Image.fromarray(mask).save(tmp_path / "mask.png")
    assert command("predict", COFFEE, "--mask", tmp_path / "mask.png", "-o", tmp_path / "cut.png").status == 0
    np.testing.assert_array_equal(pixels(tmp_path / "cut.png")[..., 3], mask)
    assert predictor.predict(COFFEE, mask=mask > 0).cutout(crop=True).size == (99, 99)
    with pytest.raises(SE2NetError, match="the mask is 600×200, but the photo is 600×400"):
        predictor.predict(COFFEE, mask=mask[:200])


def prediction_of(*discs):
    """What a network might say of a square photo: each disc is a centre and a radius at 336 px, and a logit."""
    logits = np.full((336, 336), -9, np.float32)
    for centre, radius, logit in discs:
        logits[disc((336, 336), centre, radius)] = logit
    return Prediction({"region": np.stack([logits] * 4)})


def test_a_kept_object_is_no_speck_however_unsure_the_network_was(predictor):
    rgb = np.full((672, 672, 3), 230, np.uint8)
    rgb[disc((672, 672), (200, 336), 160) | disc((672, 672), (540, 336), 60)] = (170, 40, 40)
    prediction = prediction_of(((100, 168), 80, 9), ((270, 168), 30, 1))
    selection = Selection(keep=((0.3, 0.5), (0.8, 0.5)))
    mask = OpenPhoto(predictor, Photo(rgb), prediction).finish(Settings(selection=selection)).mask
    assert mask[336, 200] == mask[336, 540] == 1


@pytest.mark.parametrize("detail", [False, True])
def test_a_point_reaches_as_far_after_a_closer_look(predictor, coffee, detail):
    canvas = Image.new("RGB", (2400, 1600), "#a8b0a0")
    canvas.paste(coffee.cutout(), (900, 600), coffee.cutout())
    beside = (900 + int(coffee.alpha[230].argmax()) - 50, 830)
    assert predictor.predict(canvas, detail=detail, drop=[beside]).is_empty
    assert not predictor.predict(canvas, detail=detail, keep=[beside]).is_empty


def test_the_edge_of_a_dropped_object_goes_with_it(predictor, two_objects):
    both, one = (predictor.predict(two_objects, drop=drop).edge for drop in ([], [RIGHT]))
    assert both[:, 500:].max() > 0.5 and not one[:, 500:].any() and one[:, :480].sum() > 0.9 * both[:, :480].sum()
