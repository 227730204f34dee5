import numpy as np
import pytest
from helpers import disc

from se2net.cutout.colour_vote import WEIGHT, with_colour_vote

RED, GREEN, BLUE = (200, 30, 30), (30, 160, 40), (20, 20, 220)


def red_disc_on_green():
    body = disc((400, 300), (200, 150), 100)
    return np.where(body[..., None], RED, GREEN).astype(np.uint8), np.where(body, 9, -9).astype(np.float32)


def test_a_doubtful_place_goes_to_the_side_that_has_its_colour():
    rgb, logits = red_disc_on_green()
    gap, handle = np.s_[140:160, 190:210], np.s_[140:160, 300:320]
    rgb[gap], rgb[handle], logits[gap], logits[handle] = GREEN, RED, 2, -2
    voted = with_colour_vote(rgb, logits)
    assert voted[150, 200] < 0 < voted[150, 310]
    assert voted.dtype == np.float32 and np.abs(voted - logits).max() <= WEIGHT


def test_a_colour_that_neither_side_has_stays_in_doubt():
    rgb, logits = red_disc_on_green()
    rgb[140:160, 300:320], logits[140:160, 300:320] = BLUE, 0
    assert abs(with_colour_vote(rgb, logits)[150, 310]) < WEIGHT / 2


def test_a_white_object_on_white_is_kept_and_the_cells_leave_no_seams():
    body = disc((400, 300), (120, 110), 60)
    logits = np.where(body, 5, -9).astype(np.float32)
    voted = with_colour_vote(np.full((300, 400, 3), 255, np.uint8), logits)
    assert ((voted > 0) == body).all()
    assert all(np.abs(np.diff(voted[70:150, 80:160], axis=axis)).max() < 0.05 for axis in (0, 1))


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 2)])
@pytest.mark.parametrize("logit", [-9, 9])
def test_a_map_with_one_side_alone_keeps_it(shape, logit):
    rgb = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    voted = with_colour_vote(rgb, np.full(shape, logit, np.float32))
    assert voted.shape == shape and (voted * logit > 0).all()
