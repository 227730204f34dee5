"""Many photos on the page, in headless Chromium."""

import re
import shutil
import time
from dataclasses import fields
from zipfile import ZipFile

import pytest
from helpers import CAT, COFFEE, pixels
from pages import CUTOUT, add, shown, tab, use, zipped
from PIL import Image
from playwright.sync_api import expect

from se2net import SE2NetError
from se2net.options import OPTIONS
from se2net.server import review
from se2net.server.choices import Choices
from se2net.server.state import AppState
from se2net.server.storage import Storage


def test_the_page_offers_every_option():
    tools, kinds = {"include", "exclude", "keep", "drop"}, {"output"}
    assert OPTIONS.keys() - tools - kinds <= {field.name for field in fields(Choices)}


def test_a_mended_mask_is_never_a_path_outside_the_server_s_files(tmp_path):
    with pytest.raises(SE2NetError, match="one that this server made"):
        review._masks(AppState({"model": None}, Storage(tmp_path)), f'{{"a.jpg": "{__file__}"}}', ["a.jpg"])


def test_a_result_is_opened_from_the_gallery_mended_and_zipped(visit, tmp_path):
    Image.new("RGB", (80, 60), "white").save(blank := tmp_path / "<b>blank.png")
    page = visit()
    tab(page, "Many photos")
    add(page, [COFFEE, blank, CAT], "#photos")
    expect(page.locator("#photos tr.file")).to_have_count(3)
    page.locator("#many").get_by_role("button", name="Cut-out options").click()
    page.locator("#many").get_by_label("Colour", exact=True).check()
    page.get_by_role("button", name="Make a zip").click()
    expect(page.locator(".se-card")).to_have_count(3)
    expect(page.locator(".se-card").first).to_contain_text("Doubt 100%")
    before = zipped(page)

    page.locator(".se-card", has_text="coffee.jpg").click()
    expect(page.locator("#back")).to_be_visible()
    deadline = time.monotonic() + 60  # the photo can be drawn once before the batch's look has reached its controls
    while shown(page, CUTOUT)[0, 0].tolist() != [255, 255, 255]:
        assert time.monotonic() < deadline
        page.wait_for_timeout(200)
    page.get_by_label("Erase brush", exact=True).check()
    expect(page.locator("#editor img")).to_be_visible()
    use(page, "Erase brush", (0.42, 0.3), (0.55, 0.3))
    page.get_by_role("button", name="Back to the batch").click()
    expect(page.locator(".se-card").last).to_contain_text(re.compile("coffee.jpg.*Mended"))
    after = zipped(page)
    assert pixels(after["coffee.png"])[120, 290].min() == 255 > pixels(before["coffee.png"])[120, 290].min()
    assert after["cat.png"].getvalue() == before["cat.png"].getvalue()

    page.locator(".se-card", has_text="cat.jpg").click()
    expect(page.locator("#result")).to_contain_text("Paint over")
    tab(page, "Many photos")
    page.locator("#many").get_by_label("Transparent").check()
    expect(page.locator("#zip a")).to_have_count(0)
    expect(page.locator(".se-card")).to_have_count(0)
    page.get_by_role("button", name="Make a zip").click()
    expect(page.locator(".se-card", has_text="Mended")).to_have_count(1)
    assert pixels(zipped(page)["coffee.png"])[120, 290, 3] == 0
    page.locator(".se-card", has_text="coffee.jpg").click()
    expect(page.locator(".se-editing")).to_have_attribute("data-edits", "1")


def test_many_photos_come_back_as_a_zip(visit, forms):
    page = visit()
    tab(page, "Many photos")
    add(page, [forms / "same/turned.png", forms / "same/turned.webp", forms / "broken/cut-off.jpg", CAT], "#photos")
    expect(page.locator("#photos tr.file")).to_have_count(4)
    page.get_by_role("button", name="Make a zip").click()
    expect(page.get_by_label("Report")).to_have_value(re.compile("^3 of 4 done.\ncut-off.jpg: damaged"))
    with page.expect_download() as event:
        page.locator("#zip a").click()
    with ZipFile(event.value.path()) as archive:
        assert archive.namelist() == ["turned.png.png", "turned.webp.png", "cat.png"]
        assert pixels(archive.open("cat.png")).shape == (300, 451, 4)
    page.locator("#photos").get_by_label("Remove this file").first.click()
    expect(page.get_by_label("Report")).to_have_value("")
    expect(page.locator("#zip a")).to_have_count(0)


def test_a_new_list_stops_the_run_and_an_oversized_file_is_left_out(visit, tmp_path):
    page = visit()
    tab(page, "Many photos")
    add(page, [shutil.copy(CAT, tmp_path / f"{i}.jpg") for i in range(12)], "#photos")
    expect(page.locator("#photos tr.file")).to_have_count(12)
    page.get_by_role("button", name="Make a zip").click()
    expect(page.get_by_label("Report")).to_have_value(re.compile("^Working"))
    page.locator("#photos").get_by_label("Clear").click()
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(100_000_001)
    add(page, [tmp_path / "huge.jpg", COFFEE], "#photos")
    expect(page.locator("#left-out")).to_contain_text("larger than 100 MB: huge.jpg")
    expect(page.locator("#photos tr.file")).to_have_count(1)
    expect(page.get_by_label("Report")).to_have_value("")
    page.get_by_role("button", name="Make a zip").click()
    expect(page.get_by_label("Report")).to_have_value("1 of 1 done.")
    page.wait_for_timeout(3000)
    assert page.get_by_label("Report").input_value() == "1 of 1 done."
    assert page.get_by_label("common.upload").count() == 0


def test_a_run_that_starts_straight_after_a_change_is_not_stopped_by_it(visit):
    page = visit()
    tab(page, "Many photos")
    add(page, [CAT, COFFEE], "#photos")
    expect(page.locator("#photos tr.file")).to_have_count(2)
    slow_link = """() => {
        const send = window.fetch;
        window.fetch = async (...request) => {
            await new Promise(resolve => setTimeout(resolve, 400));
            return send(...request);
        };
    }"""
    page.evaluate(slow_link)
    page.get_by_label("Masks", exact=True).click()
    page.get_by_role("button", name="Make a zip").click()
    expect(page.get_by_label("Report")).to_have_value("2 of 2 done.")
    expect(page.locator("#zip")).to_contain_text("se2net-mask")
