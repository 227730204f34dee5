import cv2
import numpy as np
import pytest
from helpers import CAT, COFFEE, disc, iou, pixels
from PIL import Image, ImageDraw, ImageFont

from se2net.cutout.detail import LEVELS, DetailStage, to_alpha
from se2net.cutout.kinds import HAIR, SEE_THROUGH, SOLID
from se2net.cutout.tiles import CELL, CORE, one_tile, run_tiles, small_tiles
from se2net.image import WHOLE, Photo


def coarse_of(truth, size):
    return (
        cv2.GaussianBlur(cv2.resize(truth.astype(np.float32), size, interpolation=cv2.INTER_AREA), (0, 0), 2) - 0.5
    ) * 16


def refine(stage, rgb, coarse, kind=SOLID):
    return stage(Photo(rgb.astype(np.uint8)), coarse, np.full((*coarse.shape, 2), kind, np.float32))


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (60, 80)])
def test_tiles_cover_all_doubt(shape):
    doubt = np.random.default_rng(0).random(shape) < 0.02
    doubt[-1, -1] = True
    for x, y in small_tiles((640, 480), doubt).corners // CELL:
        doubt[y : y + CORE, x : x + CORE] = False
    assert not doubt.any()


@pytest.mark.parametrize("cover", [one_tile, small_tiles])
def test_tiles_leave_no_seams(cover):
    logits = np.random.default_rng(0).normal(size=(300, 500)).astype(np.float32)
    tiles = cover((500, 300), np.ones((38, 63), bool))
    refined = run_tiles(lambda rgb, coarse: coarse + 1, np.zeros((300, 500, 3), np.uint8), logits, tiles)
    np.testing.assert_allclose(refined, logits + 1, atol=1e-5)


def test_work_is_bounded_when_everything_is_in_doubt():
    counts = []
    stage = DetailStage(lambda rgb, coarse: counts.append(coarse.size) or coarse)
    refine(stage, np.zeros((4000, 6000, 3), np.uint8), np.full((267, 400), 0.1, np.float32))
    assert 0 < sum(counts) <= 1.35 * sum(level.work for level in LEVELS)


def test_it_finds_fur_that_the_coarse_map_lacks(predictor):
    y, x = np.mgrid[:900, :1200]
    truth = np.hypot(x - 600, y - 450) < 300 + 8 * np.sin(110 * np.arctan2(y - 450, x - 600))
    photo = Photo(np.where(truth[..., None], (210, 150, 60), (20, 90, 40)).astype(np.uint8))
    coarse = coarse_of(truth, (400, 300))
    logits, passes = refine(predictor.detail, photo.rgb, coarse, HAIR)
    fine, enlarged = (to_alpha(values, photo.size) / 255 for values in (logits, coarse))
    assert np.abs(fine - truth).sum() < 0.3 * np.abs(enlarged - truth).sum()
    assert (fine[disc(photo.size, (600, 450), 270)] == 1).all() and not fine[~disc(photo.size, (600, 450), 330)].any()
    assert len(passes[-1].corners) * (CORE * CELL) ** 2 < 0.5 * truth.size


def test_it_follows_a_chain_that_the_coarse_map_only_hints_at(predictor):
    chain, body = np.zeros((1200, 1800), np.uint8), disc((1800, 1200), (900, 300), 250)
    for y in range(550, 1200, 44):
        cv2.ellipse(chain, (900, y), (11, 26), 0, 0, 360, 1, 5)
    rgb = np.where(body[..., None], (200, 160, 100), np.where(chain[..., None], (90, 95, 85), (170, 230, 220)))
    hint = cv2.GaussianBlur(cv2.resize(chain * np.float32(1), (400, 267), interpolation=cv2.INTER_AREA), (0, 0), 4)
    coarse = np.maximum(coarse_of(body, (400, 267)), 4.2 * hint / hint.max() - 8)
    logits, _ = refine(predictor.detail, rgb, coarse, HAIR)
    assert iou(to_alpha(logits, (1800, 1200))[600:] > 127, chain[600:] > 0) > 0.7


def test_the_gaps_of_a_wheel_that_the_coarse_map_fills_are_cleared(predictor):
    y, x = np.mgrid[:1000, :1400]
    radius, angle = np.hypot(x - 700, y - 500), np.arctan2(y - 500, x - 700)
    solid = (radius < 50) | (np.abs(radius - 370) < 30)
    truth = solid | ((radius < 370) & (np.abs(np.sin(12 * angle)) * radius < 24))
    rgb = np.where(truth[..., None], (40, 40, 45), (150, 170, 110)).astype(np.uint8)
    coarse = np.maximum(coarse_of(solid, (400, 286)), coarse_of(radius < 400, (400, 286)).clip(max=3.5))
    logits, _ = refine(predictor.detail, rgb, coarse, SEE_THROUGH)
    assert iou(to_alpha(logits, (1400, 1000)) > 127, truth) > 0.9


def test_a_solid_keeps_a_print_in_the_background_s_colour(predictor):
    box, letters = np.zeros((700, 500), bool), Image.new("1", (500, 700))
    box[20:-20, 20:-20] = True
    ImageDraw.Draw(letters).text((250, 450), "RYE BRAN", 1, ImageFont.load_default(80), "mm", stroke_width=3)
    rgb = np.where((box & ~np.asarray(letters))[..., None], (30, 70, 150), (255, 255, 255))
    logits, _ = refine(predictor.detail, rgb, coarse_of(box, (286, 400)).clip(max=3.5))
    assert (to_alpha(logits, (500, 700))[30:-30, 30:-30] == 255).all()


def test_the_kind_map_tells_fur_from_china(predictor, coffee):
    cat = predictor.predict(CAT)
    for result, kind in ((cat, HAIR), (coffee, SOLID)):
        on_object = cv2.resize(result.mask, result.kinds.shape[1::-1]) > 0.5
        assert result.kinds[on_object].mean(0) == pytest.approx(kind, abs=0.3)


def test_a_tiled_floor_is_not_taken_for_spokes(predictor):
    y, x = np.mgrid[:900, :1200]
    truth, joints = disc((1200, 900), (600, 450), 280), ((x + y) % 130 < 3) | ((x - y) % 130 < 3)
    rgb = np.where(truth[..., None], (240, 240, 235), np.where(joints[..., None], (90, 80, 75), (215, 210, 200)))
    alpha = predictor.predict(rgb.astype(np.uint8)).alpha
    assert iou(alpha > 127, truth) > 0.98 and not alpha[~disc((1200, 900), (600, 450), 320)].any()


def test_no_pass_can_cut_a_hole_deep_in_a_sure_object():
    coarse = coarse_of(disc((400, 300), (200, 150), 100), (400, 300))
    logits, _ = refine(DetailStage(lambda rgb, coarse: coarse * 0 - 20), np.zeros((300, 400, 3)), coarse, HAIR)
    assert (to_alpha(logits, (400, 300))[disc((400, 300), (200, 150), 65)] == 255).all()


def test_a_speck_that_touches_no_object_goes():
    coarse = coarse_of(disc((400, 300), (100, 150), 60), (400, 300))
    coarse[100:110, 300:310] = -0.5
    logits, _ = refine(DetailStage(lambda rgb, coarse: coarse + 2), np.zeros((300, 400, 3)), coarse)
    alpha = to_alpha(logits, (400, 300))
    assert not alpha[:, 250:].any() and alpha[150, 100] == 255


def test_a_small_object_on_a_panorama_gets_a_closer_look_and_is_opaque(predictor, coffee):
    canvas = Image.new("RGB", (4000, 400), "#a8b0a0")
    canvas.paste(coffee.cutout(), (1500, 0), coffee.cutout())
    result = predictor.predict(canvas)
    assert result.window != WHOLE and iou(result.mask[:, 1500:2100] > 0.5, coffee.mask > 0.5) > 0.95
    inside = cv2.erode((coffee.alpha == 255).astype(np.uint8), np.ones((25, 25))) > 0
    assert (result.alpha[:, 1500:2100][inside] == 255).all() and not result.alpha[:, 2200:].any()


def test_the_alpha_step_can_be_swapped(predictor, monkeypatch):
    monkeypatch.setattr(predictor, "detail", lambda photo, coarse, kinds, held: (-coarse, []))
    mask = predictor.predict(pixels(COFFEE)).mask
    assert mask[0, 0] == 1 and mask[150, 290] == 0


@pytest.mark.parametrize(("size", "count"), [((300, 200), 1), ((440, 330), 1), ((720, 540), 2)])
def test_the_last_pass_sees_every_pixel_of_a_small_photo(size, count):
    stage = DetailStage(lambda rgb, coarse: coarse)
    _, passes = refine(stage, np.zeros((*size[::-1], 3)), np.full((150, 200), 0.1, np.float32))
    assert len(passes) == count and passes[-1].size == size
