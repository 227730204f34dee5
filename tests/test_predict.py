import io
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from helpers import COFFEE, ROOT, disc, iou, pixels
from PIL import Image, ImageDraw, ImageFont

import se2net
from se2net.hub import shipped
from se2net.image import colour


def test_a_result_has_every_map_at_the_photo_s_size(coffee):
    maps = [coffee.mask, coffee.edge, *coffee.stage_regions, *coffee.stage_edges]
    assert len(maps) == 10
    for values in maps:
        assert values.shape == (400, 600) and values.dtype == np.float32
        assert 0 <= values.min() < 0.1 and 0.9 < values.max() <= 1


@pytest.mark.parametrize("name", shipped())
def test_each_shipped_model_finds_the_cup_and_nothing_in_a_blank(name):
    predictor = se2net.load(name)
    mask = predictor.predict(COFFEE).mask
    assert mask[60:250, 240:340].mean() > 0.95 and mask[:, 540:].mean() < 0.02 and mask[:, :40].mean() < 0.02
    for shade in ("white", "black", "teal"):
        blank = predictor.predict(Image.new("RGB", (640, 480), shade))
        assert blank.is_empty and not blank.mask.any() and not np.asarray(blank.cutout(crop=True)).any()


def test_paths_images_and_arrays_agree(predictor, coffee):
    for source in (
        str(COFFEE),
        COFFEE.read_bytes(),
        io.BytesIO(COFFEE.read_bytes()),
        Image.open(COFFEE),
        pixels(COFFEE),
    ):
        np.testing.assert_array_equal(predictor.predict(source).mask, coffee.mask)


def test_a_wide_gamut_photo_is_saved_with_its_own_colours(predictor, tmp_path):
    profile = colour.profile_of_primaries(12)
    Image.open(COFFEE).save(tmp_path / "p3.png", icc_profile=profile)
    result = predictor.predict(tmp_path / "p3.png")
    result.save(tmp_path / "cup.webp")
    assert Image.open(tmp_path / "cup.webp").info["icc_profile"] == result.cutout().info["icc_profile"] == profile
    np.testing.assert_array_equal(pixels(tmp_path / "cup.webp")[100:200, 260:290, :3], pixels(COFFEE)[100:200, 260:290])


def test_each_toggle_works_alone(predictor):
    masks = [predictor.predict(COFFEE, crf, guided).mask for crf in (False, True) for guided in (False, True)]
    for a, b in combinations(masks, 2):
        assert not np.array_equal(a, b) and iou(a > 0.5, b > 0.5) > 0.95


def test_what_was_transparent_stays_so(predictor):
    rgba = np.dstack([pixels(COFFEE), np.full((400, 600), 255, np.uint8)])
    rgba[:, :250] = (255, 0, 255, 0)
    rgba[:, 250:300, 3] = 128
    cut = np.asarray(predictor.predict(rgba).cutout())
    assert not cut[:, :250].any() and cut[:, 250:300, 3].max() == 128 and cut[150, 320, 3] == 255
    np.testing.assert_array_equal(cut[100:200, 260:290, :3], rgba[100:200, 260:290, :3])


@pytest.mark.parametrize("size", [(1, 1), (4000, 3), (2, 900)])
def test_odd_sizes(tiny_model, size):
    result = se2net.load(tiny_model).predict(Image.open(COFFEE).resize(size), edge_guided=True)
    assert result.mask.shape == size[::-1] and result.mask.mean() > 0.5
    assert result.edge is None and result.stage_edges == [] and len(result.stage_regions) == 3
    assert result.cutout().size == result.cutout("blur").size == size


def bottle():
    mask = Image.new("L", (400, 400))
    ImageDraw.Draw(mask).rounded_rectangle((140, 130, 260, 360), 25, 255)
    ImageDraw.Draw(mask).rectangle((178, 50, 222, 140), 255)
    return mask


def word():
    mask = Image.new("L", (400, 260))
    ImageDraw.Draw(mask).text((200, 130), "SALE", 255, ImageFont.load_default(130), "mm", stroke_width=4)
    return mask


@pytest.mark.parametrize("name", ["dinov2", "mobile"])
@pytest.mark.parametrize(
    ("draw", "ink", "paper"), [(word, "red", "white"), (bottle, "steelblue", "lightgrey"), (bottle, "#f2f2f2", "white")]
)
def test_drawn_things_are_found(name, draw, ink, paper):
    mask = draw()
    picture = Image.composite(Image.new("RGB", mask.size, ink), Image.new("RGB", mask.size, paper), mask)
    assert iou(se2net.load(name).predict(picture).mask > 0.5, np.asarray(mask) > 127) > 0.9


@pytest.mark.parametrize("name", shipped())
def test_each_shipped_model_agrees_with_a_label(name):
    """The label is a polygon round the cup and its saucer, read off the photo (model-labelled)."""
    label = Image.new("1", (600, 400))
    ImageDraw.Draw(label).ellipse((75, 65, 480, 388), 1)
    ImageDraw.Draw(label).ellipse((170, 17, 411, 210), 1)
    assert iou(se2net.load(name).predict(COFFEE, detail=False).mask > 0.5, np.asarray(label)) > 0.85


@pytest.mark.parametrize("name", ["dinov2", "mobile"])
def test_a_white_object_on_a_transparent_background_is_kept(name):
    predictor = se2net.load(name)
    picture = Image.new("RGBA", (400, 400), "white")
    picture.putalpha(bottle())
    assert iou(predictor.predict(picture).mask > 0.5, np.asarray(bottle()) > 127) > 0.95


def test_a_green_screen_leaves_no_rim(predictor):
    ball = Image.fromarray(disc((1600, 1600), (800, 800), 500)).convert("L").reduce(4)
    picture = Image.composite(Image.new("RGB", ball.size, (200, 60, 50)), Image.new("RGB", ball.size, "#00d030"), ball)
    rgb = np.asarray(predictor.predict(picture).cutout("white")).astype(int)
    assert rgb[200, 200].tolist() == [200, 60, 50] and (rgb[..., 1] - rgb[..., 0]).max() <= 4


def test_a_result_saves_to_a_file_object_and_shows_itself(coffee):
    coffee.save(png := io.BytesIO())
    coffee.save(webp := io.BytesIO(), format="webp", quality=70)
    np.testing.assert_array_equal(pixels(png), np.asarray(coffee.cutout()))
    assert Image.open(webp).format == "WEBP" and webp.tell() < png.tell() / 4
    assert pixels(io.BytesIO(coffee._repr_png_())).shape == (341, 1024, 3)
    assert coffee.figure().width > 6 * 400 and "dinov2" in repr(coffee)


def test_the_command_line_starts_without_torch_or_gradio():
    code = "import sys, se2net.cli; print({'torch', 'gradio', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).strip() == "set()"


def test_the_version(command):
    assert command("--version").out == f"se2net {se2net.__version__}\n"


def test_none_means_no_points(predictor, coffee):
    np.testing.assert_array_equal(predictor.predict(COFFEE, keep=None, drop=None).alpha, coffee.alpha)
    with pytest.raises(se2net.SE2NetError, match="a list of points"):
        predictor.predict(COFFEE, keep=5)


@pytest.mark.parametrize(
    "option",
    [
        {"size": 500},
        {"threshold": "half"},
        {"quality": "80"},
        {"format": 5},
        {"background": ("r", "g", "b")},
        {"path": 5},
    ],
    ids=str,
)
def test_an_option_of_the_wrong_type_is_our_error(coffee, tmp_path, option):
    with pytest.raises(se2net.SE2NetError):
        coffee.save(**{"path": tmp_path / "cut.webp"} | option)
