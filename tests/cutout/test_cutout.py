import io

import cv2
import numpy as np
import pytest
from helpers import disc
from PIL import Image

from se2net import SE2NetError
from se2net.cutout.compose import cut_out
from se2net.cutout.style import Style
from se2net.image import Photo, colour, encode, to_uint8

RED, GREEN = np.array([200, 40, 30]), np.array([20, 220, 60])
ALPHA = cv2.GaussianBlur(disc((300, 200), (150, 100), 60).astype(np.float32), (0, 0), 3)


def blend(front, back):
    return (ALPHA[..., None] * front + (1 - ALPHA[..., None]) * back).round().astype(np.uint8)


PHOTO, LEVELS = Photo(blend(RED, GREEN)), to_uint8(ALPHA)


@pytest.mark.parametrize("level", [0, 255])
def test_no_halo_on_black_or_white(level):
    cut = cut_out(PHOTO, LEVELS, Style((level,) * 3))
    ideal = blend(RED, level).astype(int)
    assert np.abs(blend(PHOTO.rgb, level) - ideal).max() > 40  # what plain masking would leave
    assert np.abs(cut.rgb - ideal).max() <= 12


def test_the_removed_background_cannot_be_recovered():
    cut = cut_out(PHOTO, np.maximum(LEVELS, 5), Style())
    assert not cut.alpha[ALPHA < 0.02].any() and not cut.rgb[cut.alpha == 0].any()
    np.testing.assert_array_equal(cut.rgb[ALPHA > 0.999], PHOTO.rgb[ALPHA > 0.999])


def test_crop_and_threshold():
    cut = cut_out(PHOTO, LEVELS, Style(crop=True, threshold=0.5))
    assert cut.size == (119, 119) and set(np.unique(cut.alpha)) == {0, 255}


def test_a_blurred_background_does_not_glow_with_the_object():
    noisy = Photo(blend(RED, GREEN + np.random.default_rng(0).integers(-20, 20, (200, 300, 3))))
    rgb = cut_out(noisy, LEVELS, Style.from_options("blur", False, None)).rgb
    assert np.abs(rgb[ALPHA < 0.01] - GREEN).max() < 14 and (rgb[100, 150] == RED).all()


def test_a_picture_fills_the_background_without_stretching(tmp_path):
    wide = np.zeros((100, 600, 3), np.uint8)
    wide[:, 200:400] = (0, 0, 255)
    Image.fromarray(wide).save(tmp_path / "wide.png")
    rgb = cut_out(PHOTO, LEVELS, Style.from_options(str(tmp_path / "wide.png"), False, None)).rgb
    assert rgb[0, 0].tolist() == rgb[-1, -1].tolist() == [0, 0, 255]


def test_a_background_colour_looks_the_same_behind_a_wide_gamut_photo():
    wide = Photo(PHOTO.rgb, profile=colour.profile_of_primaries(12))
    cut = cut_out(wide, LEVELS, Style.from_options("#ff0000", False, None))
    assert cut.profile == wide.profile and (cut.rgb[100, 150] == RED).all()
    np.testing.assert_allclose(cut.rgb[0, 0], (234, 51, 35), atol=1)  # sRGB's red in Display P3


def test_a_clear_colour_is_transparent():
    assert cut_out(PHOTO, LEVELS, Style.from_options("#ffffff00")).alpha[0, 0] == 0


@pytest.mark.parametrize("background", [None, "white", "blur"])
def test_framing_centres_the_object_inside_the_margin(background):
    cut = cut_out(PHOTO, LEVELS, Style.from_options(background, threshold=0.5, size="500x400", margin="10%"))
    is_object = (cut.rgb[..., 0] > 150) & (cut.rgb[..., 1] < 100)
    assert cut.size == (500, 400)
    assert cv2.boundingRect(is_object.astype(np.uint8)) == pytest.approx((90, 40, 320, 320), abs=3)


def test_a_margin_alone_does_not_rescale():
    cut = cut_out(PHOTO, LEVELS, Style.from_options(threshold=0.5, margin=0.25))
    assert cut.size == (238, 238) and cv2.boundingRect(cut.alpha)[2:] == (119, 119)


@pytest.mark.parametrize("level", [60, 255])
def test_a_speck_does_not_widen_a_crop(level):
    specked = LEVELS.copy()
    specked[5:8, 5:8] = level
    assert cut_out(PHOTO, specked, Style(crop=True)).size == cut_out(PHOTO, LEVELS, Style(crop=True)).size


def test_a_shadow_falls_below_and_leaves_the_object_alone():
    plain, shaded = (cut_out(PHOTO, LEVELS, Style((255,) * 3, threshold=0.5, shadow=on)).rgb for on in (False, True))
    assert shaded[161, 150, 0] < shaded[39, 150, 0] - 20 and shaded[0, 0].min() == 255
    np.testing.assert_array_equal(shaded[LEVELS > 128], plain[LEVELS > 128])


def test_a_lossy_file_holds_nothing_of_the_background():
    other = Photo(np.where(LEVELS[..., None] > 0, PHOTO.rgb, np.uint8(200)))
    first, second = (encode(cut_out(photo, LEVELS, Style()), "webp", 80) for photo in (PHOTO, other))
    a, b = (np.asarray(Image.open(io.BytesIO(data))).astype(int) for data in (first, second))
    assert np.abs(a - b)[~disc((300, 200), (150, 100), 80)].max() < 30 and a[0, 0, 1] < 120


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"background": "greeen"}, "not a colour"),
        ({"background": (0, 0, 300)}, "three levels"),
        ({"background": "#ffffff80"}, "translucent"),
        ({"threshold": 128}, "between 0 and 1"),
        ({"size": "2000"}, "WIDTHxHEIGHT"),
        ({"size": (20_000, 20_000)}, "120 megapixels"),
        ({"grow": float("nan")}, "-1000 to 1000 pixels"),
        ({"feather": -1}, "0 to 1000 pixels"),
        ({"outline_colour": "blur"}, "opaque colour"),
        ({"margin": 8}, "such as 8%"),
    ],
)
def test_bad_options(option, cause):
    with pytest.raises(SE2NetError, match=cause):
        Style.from_options(**option)


@pytest.mark.parametrize(("zoom", "ink"), [(1, (20, 20, 30)), (1, (130, 130, 130)), (6, (20, 20, 30))])
def test_a_sprite_keeps_its_outline_s_colour(zoom, ink):
    side = 32 * zoom
    rgb, alpha = np.full((side, side, 3), (120, 200, 220), np.uint8), np.zeros((side, side), np.uint8)
    rgb[8:-8, 8:-8], alpha[8:-8, 8:-8], rgb[9:-9, 9:-9] = ink, 255, (200, 50, 50)
    alpha[8, 8:-8] = 200 if zoom == 1 else 255
    np.testing.assert_array_equal(cut_out(Photo(rgb), alpha, Style()).rgb[8:-8, 8:-8], rgb[8:-8, 8:-8])
