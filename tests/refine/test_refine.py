import cv2
import numpy as np
import pytest
from helpers import disc, iou

from se2net import SE2NetError
from se2net.refine import crf
from se2net.refine.crf import CrfSettings, dense_crf
from se2net.refine.edge_guided import edge_guided, place_boxes, thin
from se2net.settings import Request


def drawn(text):
    """Two maps from a drawing: # is salient, - is the edge, and + is both."""
    cells = np.array([list(line) for line in text.split()])
    return np.isin(cells, ["#", "+"]).astype(np.float32), np.isin(cells, ["-", "+"]).astype(np.float32)


# The boxes on these lines cover columns 0-2, 3-7 and 8-10.
CASES = {
    "a bump goes": (
        "........... ....##..... +++++++++++ ########### ###########",
        "........... ........... +++++++++++ ########### ###########",
    ),
    "a notch fills": (
        "........... ........... ----------- ####...#### ###########",
        "........... ........... ----------- ########### ###########",
    ),
    "a tie is background": (
        "........... ........... +++++++++++ ########### ###.....###",
        "........... ........... +++++++++++ ###.....### ###.....###",
    ),
    "the line's own pixels stay": (
        "........... ........... ++--+-+--++ ########### ###########",
        "........... ........... ++--+-+--++ ########### ###########",
    ),
    "a line that does not split its box changes nothing": (
        "........... ....#...... ....---.... #####.##### ###########",
        "........... ....#...... ....---.... #####.##### ###########",
    ),
    "boxes at the border are clipped": (
        "#.........# ----------- .#########. ###########",
        "........... ----------- ########### ###########",
    ),
    "beyond the boxes nothing changes": (
        ".....#..... ........... ........... ----------- ########### ########### #####.#####",
        ".....#..... ........... ........... ----------- ########### ########### #####.#####",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_algorithm_1(case):
    before, after = CASES[case]
    np.testing.assert_array_equal(edge_guided(*drawn(before)).region, drawn(after)[0])


def test_a_diagonal_line_splits_its_boxes():
    region = np.tri(20, dtype=np.float32)
    spoilt = region.copy()
    spoilt[9, 11] = 1
    np.testing.assert_array_equal(edge_guided(spoilt, np.eye(20)).region, region)


def test_a_wide_edge_is_thinned_and_tiled_with_disjoint_boxes():
    line = thin(disc((90, 90), (45, 45), 33) & ~disc((90, 90), (45, 45), 28))
    assert 160 < line.sum() < 220
    covered = np.zeros(line.shape, int)
    for rows, columns in place_boxes(line, 5):
        covered[rows, columns] += 1
        assert line[rows.start + 2, columns.start + 2]
    assert covered.max() == 1 and covered[line].mean() > 0.95


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("shape", [(1, 1), (1, 400), (30, 40)])
def test_empty_and_full_maps_stay_so(level, shape):
    values = np.full(shape, level, np.float32)
    (after,) = dense_crf(np.zeros((*shape, 3), np.uint8), [values], CrfSettings())
    np.testing.assert_allclose(after, level, atol=1e-3)
    np.testing.assert_array_equal(edge_guided(values, values).region, values)


def test_the_crf_draws_each_map_to_the_colour_boundary():
    truth = disc((400, 200), (200, 100), 60)
    rgb = np.where(truth[..., None], (200, 40, 40), (30, 30, 120)).astype(np.uint8)
    rough = cv2.GaussianBlur(disc((400, 200), (206, 100), 60).astype(np.float32), (0, 0), 8)
    region, inverse = dense_crf(rgb, [rough, 1 - rough], CrfSettings())
    assert iou(rough > 0.5, truth) < 0.9 and iou(region > 0.5, truth) > 0.98
    np.testing.assert_allclose(inverse, 1 - region, atol=1e-3)


def test_without_the_extra_the_crf_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(crf, "find_spec", lambda name: None)
    with pytest.raises(SE2NetError, match="pydensecrf2"):
        Request.from_options(crf=True)
