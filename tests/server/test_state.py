import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace

import numpy as np
import pytest
from helpers import CAT

import se2net.refine
from se2net import SE2NetError
from se2net.image import Photo
from se2net.server.choices import Choices
from se2net.server.edits import MAX_POINTS
from se2net.server.state import AppState
from se2net.server.storage import Storage


@pytest.fixture
def choices(tmp_path):
    (path := tmp_path / "cat.jpg").write_bytes(CAT.read_bytes())
    values = {field.name: 1 if field.type in (int, float) else None for field in fields(Choices)}
    return Choices(**values | {"photo": str(path), "largest": False, "model": "used", "box": 5, "edge_threshold": 0.5})


def test_toggles_do_not_run_the_network_and_expiry_forgets_the_photo(predictor, choices, tmp_path, monkeypatch):
    runs, forward = [], predictor.forward
    monkeypatch.setattr(predictor, "forward", lambda inputs: runs.append(1) or forward(inputs))
    loaders = {"used": lambda: predictor, "never chosen": lambda: pytest.fail("loaded")}
    state = AppState(loaders, Storage(tmp_path, max_seconds=-1))
    for toggle in ("detail", "crf", "edge_guided", "largest"):
        assert state.result(replace(choices, **{toggle: True})).mask.any()
    assert len(runs) == 1
    state.sweep()
    (tmp_path / "cat.jpg").write_bytes(CAT.read_bytes())
    state.result(choices)
    assert len(runs) == 2


def test_one_crf_serves_the_preview_and_every_later_step(predictor, choices, tmp_path, monkeypatch):
    runs, crf = [], se2net.refine.dense_crf
    monkeypatch.setattr(se2net.refine, "dense_crf", lambda *given: runs.append(1) or crf(*given))
    state, on = AppState({"used": lambda: predictor}, Storage(tmp_path)), replace(choices, crf=True)
    state.coarse_result(on, on.settings())
    state.result(replace(on, detail=True))
    guided, plain = state.result(replace(on, edge_guided=True)), state.result(on)
    assert len(runs) == 1 and list(plain.refinement.regions) == ["Fusion", "CRF"]
    assert (state.result(replace(on, iterations=5)).alpha != plain.alpha).any()
    assert (predictor.open(CAT).finish(guided.settings).alpha == guided.alpha).all()


def test_visitors_who_choose_a_model_together_load_it_once(tmp_path):
    loads = []
    state = AppState({"slow": lambda: loads.append(1) or time.sleep(0.2) or object()}, Storage(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(state.predictor, ["slow"] * 4))) == len(loads) == 1


def stroke(points="[[0.5, 0.5]]", radius="0.1"):
    return f'{{"photo": "PHOTO", "actions": [{{"tool": "paint", "radius": {radius}, "points": {points}}}]}}'


@pytest.mark.parametrize(
    "edits",
    ["{", "[]", "[" * 9999, "\ud800", stroke("[]"), stroke("[[1]]"), stroke("[[NaN, 0]]"), stroke(radius="9" * 400)],
    ids=range(8),
)
def test_damaged_edits_are_an_error(choices, edits):
    with pytest.raises(SE2NetError, match="cannot be read"):
        replace(choices, edits=edits.replace("PHOTO", choices.photo)).selection()
    assert replace(choices, spot=edits).magnified() is None


@pytest.mark.parametrize("count", [MAX_POINTS + 1, 330_000])
def test_a_stroke_of_too_many_points_is_refused(choices, count):
    with pytest.raises(SE2NetError, match="10,000 points at most"):
        replace(choices, edits=stroke(str([[0, 1]] * count)).replace("PHOTO", choices.photo)).selection()


def test_the_largest_photo_stays_in_the_cache_beside_a_background(choices, tmp_path, monkeypatch):
    shapes = [(10_000, 12_000, 3), (3000, 4000, 3)]
    monkeypatch.setattr("se2net.server.state.read_photo", lambda _: Photo(np.zeros(shapes.pop(0), np.uint8)))
    (tmp_path / "back.jpg").touch()
    state, paths = AppState({"used": None}, Storage(tmp_path)), [choices.photo, str(tmp_path / "back.jpg")]
    assert [state.photo(path).full.size[0] for path in paths * 2] == [12_000, 4000] * 2
