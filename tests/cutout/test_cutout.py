import cv2
import numpy as np
import pytest
from helpers import disc
from PIL import Image

from se2net import SE2NetError
from se2net.cutout.compose import Style, cut_out
from se2net.image import Photo, colour

RED, GREEN = np.array([200, 40, 30]), np.array([20, 220, 60])
ALPHA = cv2.GaussianBlur(disc((300, 200), (150, 100), 60).astype(np.float32), (0, 0), 3)


def blend(front, back):
    return (ALPHA[..., None] * front + (1 - ALPHA[..., None]) * back).round().astype(np.uint8)


PHOTO = Photo(blend(RED, GREEN))


@pytest.mark.parametrize("level", [0, 255])
def test_no_halo_on_black_or_white(level):
    cut = cut_out(PHOTO, ALPHA, Style((level,) * 3))
    ideal = blend(RED, level).astype(int)
    assert np.abs(blend(PHOTO.rgb, level) - ideal).max() > 40  # what plain masking would leave
    assert np.abs(cut.rgb - ideal).max() <= 12


def test_the_removed_background_cannot_be_recovered():
    cut = cut_out(PHOTO, np.maximum(ALPHA, 0.02), Style())
    assert not cut.alpha[ALPHA < 0.02].any() and not cut.rgb[cut.alpha == 0].any()
    np.testing.assert_array_equal(cut.rgb[cut.alpha == 255], PHOTO.rgb[cut.alpha == 255])


def test_crop_and_threshold():
    cut = cut_out(PHOTO, ALPHA, Style(crop=True, threshold=0.5))
    assert cut.size == (119, 119) and set(np.unique(cut.alpha)) == {0, 255}


def test_a_blurred_background_does_not_glow_with_the_object():
    noisy = Photo(blend(RED, GREEN + np.random.default_rng(0).integers(-20, 20, (200, 300, 3))))
    rgb = cut_out(noisy, ALPHA, Style.from_options("blur", False, None)).rgb
    assert np.abs(rgb[ALPHA < 0.01] - GREEN).max() < 14 and (rgb[100, 150] == RED).all()


def test_a_picture_fills_the_background_without_stretching(tmp_path):
    wide = np.zeros((100, 600, 3), np.uint8)
    wide[:, 200:400] = (0, 0, 255)
    Image.fromarray(wide).save(tmp_path / "wide.png")
    rgb = cut_out(PHOTO, ALPHA, Style.from_options(str(tmp_path / "wide.png"), False, None)).rgb
    assert rgb[0, 0].tolist() == rgb[-1, -1].tolist() == [0, 0, 255]


def test_a_background_colour_looks_the_same_behind_a_wide_gamut_photo():
    wide = Photo(PHOTO.rgb, profile=colour.profile_of_primaries(12))
    cut = cut_out(wide, ALPHA, Style.from_options("#ff0000", False, None))
    assert cut.profile == wide.profile and (cut.rgb[100, 150] == RED).all()
    np.testing.assert_allclose(cut.rgb[0, 0], (234, 51, 35), atol=1)  # sRGB's red in Display P3


@pytest.mark.parametrize(("background", "threshold"), [("greeen", None), ((0, 0, 300), None), (None, 128)])
def test_bad_options(background, threshold):
    with pytest.raises(SE2NetError, match="background|threshold"):
        Style.from_options(background, False, threshold)
