"""A clip's results: steadier than photos', with no ghost, and of the object that was chosen."""

from itertools import pairwise

import numpy as np
import pytest
from clips import scene
from helpers import ASTRONAUT, CAT, COFFEE
from PIL import Image

from benchmarks.video import PAN_STEP, change, pan
from se2net import SE2NetError
from se2net.image import read_photo


@pytest.fixture(scope="module")
def things(predictor):
    return [predictor.predict(path).cutout(size=(side, side)) for path, side in ((ASTRONAUT, 220), (COFFEE, 170))]


def iou(result, truth):
    return ((result.alpha > 127) & truth).sum() / ((result.alpha > 127) | truth).sum()


def test_a_pan_flickers_far_less_than_its_frames_as_photos(predictor):
    frames = pan(read_photo(ASTRONAUT).rgb)[:7]
    flows = [np.full((*frames[0].shape[:2], 2), PAN_STEP, np.float32)] * 6
    steady, alone = list(predictor.predict_frames(frames)), list(map(predictor.predict, frames))
    assert change([r.alpha for r in steady], flows) < 0.55 * change([r.alpha for r in alone], flows)
    assert iou(steady[-1], alone[-1].alpha > 127) > 0.97


def test_fast_motion_leaves_no_ghost(predictor, things):
    scenes = [scene((things[1], (x, 90)), seed=x) for x in (10, 14, 150, 300, 450)]
    for result, (_, (truth,)) in zip(predictor.predict_frames(frame for frame, _ in scenes), scenes, strict=True):
        assert iou(result, truth) > 0.9
        assert result.mask[~truth].sum() < 0.04 * truth.sum()


def test_a_cut_starts_afresh_and_forgets_the_box(predictor):
    first, second = (np.asarray(Image.open(path).resize((480, 360))) for path in (COFFEE, CAT))
    results = list(predictor.predict_frames([first, first, second], box=(130, 10, 340, 270)))
    np.testing.assert_array_equal(results[2].alpha, predictor.predict(second).alpha)


@pytest.mark.parametrize("choice", [{"box": (420, 170, 620, 350)}, {"keep": [(520, 250)]}])
def test_a_chosen_object_is_followed_out_of_its_first_place(predictor, things, choice):
    scenes = [scene((things[0], (10, 20)), (things[1], (435 - 25 * n, 175 - 8 * n)), seed=n) for n in range(8)]
    *_, last = predictor.predict_frames((frame for frame, _ in scenes), **choice)
    astronaut, cup = scenes[-1][1]
    assert last.mask[cup].mean() > 0.9 and last.mask[astronaut].mean() < 0.02


def test_the_window_and_the_tiles_scale_do_not_jump(predictor, things):
    sides = range(200, 340, 20)
    frames = [scene((things[0].resize((side, side)), (300, 150)), size=(1280, 720), seed=side)[0] for side in sides]
    _, *results = predictor.predict_frames(frames)
    for before, now in pairwise(results):
        assert np.abs(np.subtract(before.prediction.window, now.prediction.window)).max() < 0.05
        assert abs(now.passes[0].size[0] / before.passes[0].size[0] - 1) < 0.05


def test_a_clip_may_begin_and_end_with_nothing(predictor, things):
    empty, (full, (truth,)) = scene()[0], scene((things[1], (200, 90)))
    results = list(predictor.predict_frames([empty, full, full, empty]))
    assert [result.is_empty for result in results] == [True, False, False, True] and iou(results[1], truth) > 0.9


def test_frames_of_any_one_size_work_and_bad_input_is_named(predictor):
    assert len(list(predictor.predict_frames([np.zeros((3, 5, 3), np.uint8)] * 2))) == 2
    with pytest.raises(SE2NetError, match="a frame is 451×300, and the one before it"):
        list(predictor.predict_frames([COFFEE, CAT]))
    with pytest.raises(SE2NetError, match="no object to follow"):
        list(predictor.predict_frames([scene()[0]], box=(10, 10, 200, 200)))
    with pytest.raises(SE2NetError, match="predict_clip"):
        predictor.predict_frames("clip.mp4")


def test_the_paper_s_refinements_and_a_given_mask_work_in_a_clip(predictor, things):
    scenes = [scene((things[0], (10, 20)), (things[1], (400 + 9 * n, 150)), seed=n) for n in range(3)]
    frames, mask = (frame for frame, _ in scenes), scenes[0][1][1]
    *_, last = predictor.predict_frames(frames, crf=True, edge_guided=True, mask=mask)
    assert last.settings.step == "CRF + edge-guided + detail" and iou(last, scenes[-1][1][1]) > 0.9


def test_a_thing_that_a_click_added_is_followed(predictor, things):
    scenes = [scene((things[0], (10, 20)), (things[1], (400 + 12 * n, 150)), seed=n) for n in range(5)]
    *_, last = predictor.predict_frames((frame for frame, _ in scenes), box=(0, 10, 240, 250), include=[(430, 250)])
    assert all(last.mask[truth].mean() > 0.85 for truth in scenes[-1][1])


def test_what_a_click_took_from_a_moving_object_stays_away(predictor):
    frames = pan(read_photo(COFFEE).rgb)[:8]
    first, *_, last = predictor.predict_frames(frames, exclude=[(130, 280)])
    saucer = np.s_[235:285, 85:125]  # in both frames
    assert predictor.predict(frames[-1]).mask[saucer].mean() > 0.5
    assert last.mask[saucer].max() == 0 and last.mask.sum() == pytest.approx(first.mask.sum(), rel=0.15)


def test_a_second_object_that_comes_in_is_taken_within_a_few_frames(predictor, things):
    scenes = [scene((things[0], (10, 20)), (things[1], (640 - 25 * n, 150)), seed=n) for n in range(11)]
    *_, last = predictor.predict_frames(frame for frame, _ in scenes)
    assert iou(last, scenes[-1][1][0] | scenes[-1][1][1]) > 0.9
