import os
import time

import httpx
import numpy as np
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from helpers import CAT, COFFEE, iou, pixels

from se2net.image import MAX_UPLOAD_BYTES
from se2net.refine import Settings
from se2net.server.launch import offered
from se2net.server.markup import notice, panel
from se2net.server.state import AppState, Recent
from se2net.server.storage import Storage


@pytest.fixture
def predict(server, tmp_path):
    client = Client(server.url, download_files=tmp_path, verbose=False, analytics_enabled=False)
    yield lambda path, **options: client.predict(handle_file(path), api_name="/predict", **options)
    client.close()


def test_predict_needs_only_an_image(predict, coffee, forms):
    mask, cutout = predict(COFFEE)
    assert mask.endswith("coffee-mask.png") and pixels(cutout).shape == (400, 600, 4)
    assert np.abs(pixels(mask) / 255 - coffee.mask).mean() < 0.001
    assert iou(pixels(predict(forms / "same/iphone.HEIC", crf=False)[0]) > 127, coffee.mask > 0.5) > 0.95


def test_an_error_names_the_file_and_not_the_server_s_folders(predict, forms):
    with pytest.raises(AppError, match="^cut-off.jpg: damaged"):
        predict(forms / "broken/cut-off.jpg")


def test_a_visitor_cannot_name_a_model_file(predict, tiny_model):
    with pytest.raises(AppError, match="not in the list of choices"):
        predict(CAT, model=str(tiny_model))


def test_an_upload_over_the_limit_is_refused(server):
    files = {"files": ("large.jpg", bytes(MAX_UPLOAD_BYTES + 1))}
    assert httpx.post(f"{server.url}/gradio_api/upload", files=files, timeout=60).status_code == 413


def test_analytics_are_off_and_no_model_s_path_is_sent(server, tiny_model):
    config = httpx.get(f"{server.url}/config")
    assert config.json()["analytics_enabled"] is False and str(tiny_model.parent) not in config.text


def test_models_of_one_name_get_their_own_labels(tiny_model, tmp_path):
    (tmp_path / tiny_model.name).write_bytes(b"")
    labels = list(offered([str(tiny_model), str(tmp_path / tiny_model.name)]))
    assert labels[:3] == ["tiny.safetensors", "tiny.safetensors (2)", "dinov2"]


def test_a_file_s_name_stays_text():
    html = panel('"><b>.jpg', notice("<b>.jpg: empty", error=True))
    assert "<b>" not in html and "&quot;&gt;&lt;b&gt;.jpg" in html


def test_files_expire_by_age_and_then_by_size(tmp_path):
    storage = Storage(tmp_path, max_seconds=100, max_bytes=25)
    for age in (1, 2, 3, 200):
        (path := storage.new_folder() / str(age)).write_bytes(bytes(10 if age < 100 else 0))
        os.utime(path, (time.time() - age,) * 2)
    storage.sweep()
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["1", "2"]


def test_toggles_do_not_run_the_network_and_expiry_forgets_the_photo(predictor, tmp_path, monkeypatch):
    runs, run = [], predictor.forward
    monkeypatch.setattr(predictor, "run", lambda inputs: runs.append(1) or run(inputs))
    state, path = AppState({"model": predictor}, Storage(tmp_path, max_seconds=-1)), tmp_path / "cat.jpg"
    path.write_bytes(CAT.read_bytes())
    for crf in (False, True):
        assert state.look(str(path), "model").result(Settings.from_options(crf, crf)).mask.any()
    assert len(runs) == 1
    state.sweep()
    path.write_bytes(CAT.read_bytes())
    state.look(str(path), "model")
    assert len(runs) == 2


def test_the_cache_drops_what_was_used_longest_ago():
    cache, made = Recent(2), []
    for key in "abacab":
        cache.get(key, lambda key=key: made.append(key) or key)
    assert made == list("abcb")
