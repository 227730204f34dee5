"""The Clip tab, in a browser."""

import time

import clips
import httpx
import numpy as np
import psutil
import pytest
from clips import scene
from helpers import CAT, COFFEE
from pages import add, tab
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def frame(predictor):
    return scene((predictor.predict(COFFEE).cutout(size=(120, 120)), (90, 30)), size=(320, 180))[0]


def start(page, path):
    tab(page, "Clip")
    add(page, path, "#clip")
    expect(page.locator("#clip a")).to_be_visible()
    page.get_by_role("button", name="Cut out the clip").click()


def test_a_clip_plays_and_downloads_as_python_makes_it(visit, predictor, frame, tmp_path):
    page, path = visit(), clips.write(tmp_path / "my <b>#1 clip.mp4", [frame] * 4)
    start(page, path)
    expect(page.locator("#clip-view video")).to_have_js_property("videoWidth", 320)
    with page.expect_download() as event:
        page.locator("#clip-file a").click()
    event.value.save_as(tmp_path / "page.webm")
    predictor.save_clip(path, tmp_path / "python.webm")
    np.testing.assert_array_equal(*(clips.read(tmp_path / name)[1] for name in ("page.webm", "python.webm")))

    page.locator("#clips").get_by_label("MP4", exact=True).check()
    expect(page.locator("#clip-view video")).to_have_count(0)
    page.get_by_role("button", name="Cut out the clip").click()
    expect(page.get_by_text("an mp4 file cannot be transparent")).to_be_visible()


def test_a_photo_passes_a_running_clip_and_cancel_stops_the_work(visit, server, frame, tmp_path):
    page = visit()
    start(page, clips.write(tmp_path / "long.mp4", [frame] * 600, times=range(0, 24_000, 40)))
    expect(page.locator("#clip-view")).to_contain_text("of 600. About")
    expect(page.locator("#clip-view img")).to_be_visible()
    assert httpx.post(f"{server.url}/cutout", content=CAT.read_bytes(), timeout=60).status_code == 200
    expect(page.locator("#clip-view")).to_contain_text("of 600. About")

    page.get_by_role("button", name="Cancel").click()
    process, deadline = psutil.Process(server.process.pid), time.monotonic() + 15
    while process.cpu_percent(1) > 15:
        assert time.monotonic() < deadline
    expect(page.locator("#clip-view")).to_be_empty()


def test_a_clip_over_the_limit_is_named_with_it(visit, tmp_path):
    page = visit()
    start(page, clips.write(tmp_path / "long.mp4", [clips.quarters()] * 601, times=range(0, 24_040, 40)))
    expect(page.get_by_text("long.mp4 has 601 frames of 96×64, and this page takes 600 frames")).to_be_visible()
