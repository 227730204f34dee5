import json

import cv2
import numpy as np
import pytest
from helpers import COFFEE, disc, iou
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from se2net.batch.coco import coco_file
from se2net.cutout.compose import cut_out
from se2net.cutout.style import Style
from se2net.image import Photo

SIZE, RED, GREEN = (300, 200), (200, 40, 30), (20, 220, 60)


def looks(mask, **options):
    photo = Photo(np.where(mask[..., None], RED, GREEN).astype(np.uint8))
    return cut_out(photo, mask.astype(np.uint8) * 255, Style.from_options(**options))


def ball(radius=50):
    return disc(SIZE, (150, 100), radius)


@pytest.mark.parametrize("pixels", [-20, -3, 2, 20])
def test_growing_moves_the_edge_by_that_many_pixels(pixels):
    area = looks(ball(), grow=pixels).alpha.sum() / 255
    assert np.sqrt(area / np.pi) == pytest.approx(50 + pixels, abs=0.6)


@pytest.mark.parametrize("pixels", [3, 20])
def test_shrinking_leaves_a_side_that_the_frame_cut(pixels):
    assert looks(disc(SIZE, (150, 200), 80), grow=-pixels).alpha[-1, 150] == 255


def test_a_feathered_edge_shows_none_of_the_old_background():
    cut = looks(ball(), feather=10)
    assert 20 < cut.alpha[100, 205] < 80 and cut.alpha[100, 150] == 255 and not cut.rgb[cut.alpha == 0].any()
    assert np.abs(cut.rgb[cut.alpha > 0].astype(int) - RED).max() < 12


def test_inverting_clears_the_object_s_pixels():
    cut = looks(ball(), invert=True)
    np.testing.assert_array_equal(cut.alpha > 0, ~ball())
    assert not cut.rgb[ball()].any() and tuple(cut.rgb[0, 0]) == GREEN


def test_an_outline_follows_the_body_and_not_a_stray_hair():
    hairy = ball()
    hairy[100, 200:280] = True
    cut = looks(hairy, outline=12, outline_colour="0000ff")
    assert iou(cut.alpha > 127, ball(62) | hairy) > 0.97 and tuple(cut.rgb[100, 94]) == (0, 0, 255)
    assert cut.alpha[100, 270] == 255 and not cut.alpha[:98, 230:].any() and not cut.rgb[cut.alpha == 0].any()


@pytest.mark.parametrize(("framing", "side"), [({"crop": True}, 123), ({"size": "200x200"}, 200)])
def test_framing_leaves_room_for_the_outline(framing, side):
    cut = looks(ball(), outline=12, **framing)
    assert cut.size == (side, side) and iou(cut.alpha > 127, disc(cut.size, (side / 2 - 0.5,) * 2, side / 2)) > 0.97


@pytest.mark.parametrize(
    ("mask", "options", "box"),
    [
        (disc(SIZE, (150, 200), 80), {}, (20, 120, 160, 80)),
        (disc(SIZE, (150, 200), 80), {"centre": True}, (20, 60, 160, 80)),
        (disc(SIZE, (0, 0), 80), {}, (0, 0, 180, 180)),
        (disc((300, 300), (150, 250), 49.1), {}, (20, 20, 160, 160)),  # it only touches the frame
        (np.ones((100, 100), bool), {}, (20, 20, 160, 160)),  # trimmed to fit
    ],
)
def test_a_side_that_the_frame_cut_stays_on_the_canvas_s_edge(mask, options, box):
    alpha = looks(mask, size="200x200", margin="10%", **options).alpha
    assert cv2.boundingRect(alpha) == pytest.approx(box, abs=1)


def test_coco_codes_are_those_of_pycocotools():
    large, corner, ring = np.zeros((3, 700, 900), bool)
    large[:300, :400], corner[600:, 700:] = True, True
    ring[:] = disc((900, 700), (500, 500), 90) & ~disc((900, 700), (500, 500), 60)
    found = json.loads(coco_file(large | corner | ring, "a.jpg"))["annotations"]
    for annotation, mask in zip(found, (large, corner, ring), strict=True):
        expected = coco_mask.encode(np.asfortranarray(mask))
        assert annotation["segmentation"] == {"size": [700, 900], "counts": expected["counts"].decode()}
        assert (annotation["bbox"], annotation["area"]) == (coco_mask.toBbox(expected).tolist(), mask.sum())
    assert json.loads(coco_file(large & ring, "a.jpg"))["annotations"] == []


@pytest.mark.filterwarnings("ignore:__array__")
def test_pycocotools_reads_the_shell_s_file(command, coffee, tmp_path):
    assert command("predict", COFFEE, "--output", "coco", "-o", tmp_path).status == 0
    data = COCO(tmp_path / "coffee.json")
    assert data.imgs[1]["file_name"] == "coffee.jpg" and iou(data.annToMask(data.anns[1]) > 0, coffee.mask > 0.5) > 0.99
