import numpy as np
import pytest
from helpers import COFFEE, disc, iou, pixels
from PIL import Image

from se2net import SE2NetError
from se2net.cutout.objects import Selection, Stroke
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
        selection = Selection(first.settings.selection.box, strokes=strokes)
        return predictor.finish(first.photo, first.prediction, Settings(selection=selection)).mask > 0.5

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
