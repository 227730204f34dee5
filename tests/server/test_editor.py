"""The editor, in headless Chromium."""

import json

import numpy as np
import pytest
from helpers import COFFEE, pixels, served
from pages import CUTOUT, add, changes, clear, download, mask_of, on_screen, shown, toggle, touch, use
from PIL import Image
from playwright.sync_api import expect

PICTURE = ".se-editing img"


def editor_on(page, photo, tool):
    add(page, photo)
    page.get_by_role("button", name="Choose and fix").click()
    page.get_by_label(tool, exact=True).check()
    expect(page.locator("#editor img")).to_be_visible()
    return page


def test_a_click_gives_the_pixels_that_python_gives_and_a_box_chooses(visit, predictor, two_objects):
    page = editor_on(visit(), two_objects, "Remove")
    expect(page.get_by_label("Drop object")).to_be_hidden()
    use(page, "Remove", (0.78, 0.56))
    ((x, y),) = page.evaluate("se2net.actions()[0].points")
    mask = mask_of(page)
    np.testing.assert_array_equal(mask, predictor.predict(two_objects, exclude=[(x * 900 - 0.5, y * 500 - 0.5)]).alpha)
    assert not mask[280, 700] and mask[350, 200]
    changes(page, PICTURE, page.get_by_role("button", name="Undo").click)
    use(page, "Box", (0.95, 0.88), (0.6, 0.25))
    mask = mask_of(page)
    assert (mask[:, :480].max(), mask[:, 480:].max()) == (0, 255)


def test_offline_the_simpler_tools_take_over_and_a_miss_keeps_the_editor(visit, two_objects, tmp_path):
    env = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    with served(tmp_path, "app.py", env=env) as offline:
        page = visit(server=offline)
        add(page, two_objects)
        page.get_by_role("button", name="Choose and fix").click()
        page.get_by_label("Add", exact=True).click()
        expect(page.locator("#sam")).to_contain_text("cannot be downloaded")
        expect(page.get_by_label("Keep object")).to_be_checked()
        expect(page.locator("#editor img")).to_be_visible()
        use(page, "Keep object", (0.55, 0.05))
        expect(page.locator("#result")).to_contain_text("No object was found there")
        page.get_by_role("button", name="Undo").click()
        use(page, "Drop object", (0.78, 0.56))
        use(page, "Keep object", (0.78, 0.56))
        mask = mask_of(page)
        assert (mask[:, :480].max(), mask[:, 480:].max()) == (0, 255)
        page.close()


def test_zoom_shows_the_photo_s_own_pixels_and_the_finest_brush_changes_two(visit, tmp_path):
    Image.open(COFFEE).resize((3000, 2000)).save(photo := tmp_path / "large.png")
    page = editor_on(visit(), photo, "Erase brush")
    before = mask_of(page)
    page.locator(".se-zoom").click()
    expect(page.locator(".se-zoom")).to_have_text("100%")
    expect(page.locator(PICTURE)).to_have_count(2)
    sharp = shown(page, f"{PICTURE}:last-child")
    (left, top), _ = json.loads(page.locator(PICTURE).last.get_attribute("data-corners"))
    x, y = round(left * 3000), round(top * 2000)
    np.testing.assert_array_equal(sharp[200:300, 200:300], pixels(photo)[y + 200 : y + 300, x + 200 : x + 300])

    page.get_by_label("number input for Brush").fill("2")
    use(page, "Erase brush", (0.49, 0.5), (0.51, 0.5))
    assert page.locator(".se-cursor").evaluate("circle => circle.getBBox().width") == pytest.approx(2, abs=0.5)
    rows, columns = np.nonzero(mask_of(page) < before.astype(int) - 100)
    assert np.ptp(rows) <= 2 and abs(rows.mean() - 1000) < 2 and abs(columns.min() - 1470) < 3
    page.locator("#editor").hover()
    page.mouse.wheel(0, -200)
    expect(page.locator(".se-zoom")).not_to_have_text("100%")


@pytest.mark.parametrize("screen", [(390, 844), (1280, 800)])
def test_the_tools_are_on_screen_with_the_picture_and_a_pinch_only_zooms(visit, screen):
    page = editor_on(visit(*screen, has_touch=True), COFFEE, "Erase brush")
    for selector in ("#editor", "#tool", "#history", "#brush input[type=range]"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    zoom = page.locator(".se-zoom").inner_text()
    pairs = ([on_screen(page, 0.5 + side * gap, 0.5) | {"id": side + 1} for side in (-1, 1)] for gap in (0.1, 0.2, 0.3))
    first, *rest = pairs
    touch(page, first[:1], first, *rest)
    expect(page.locator(".se-zoom")).not_to_have_text(zoom)
    assert page.evaluate("se2net.actions()") == []


def test_a_background_shows_while_a_tool_is_on(visit):
    page = editor_on(visit(), COFFEE, "Box")
    page.get_by_role("button", name="Cut-out options").click()
    changes(page, PICTURE, page.get_by_label("Colour", exact=True).check)
    changes(page, PICTURE, toggle(page, "Show removed").uncheck)
    assert shown(page, PICTURE)[0, 0].min() > 250


@pytest.mark.parametrize("by_touch", [False, True])
def test_strokes_and_choices_survive_a_reload_and_strokes_leave_with_their_photo(visit, by_touch):
    page = editor_on(visit(has_touch=by_touch), COFFEE, "Box")
    use(page, "Erase brush", (0.42, 0.3), (0.5, 0.3), (0.55, 0.3), by_touch=by_touch)
    use(page, "Keep brush", (0.9, 0.2), (0.9, 0.3), (0.9, 0.4), by_touch=by_touch)
    changes(page, PICTURE, toggle(page, "CRF").check)
    changes(page, PICTURE, page.locator("#model").get_by_label("mobile").check)
    page.get_by_role("button", name="Cut-out options").click()
    changes(page, PICTURE, page.get_by_label("Colour", exact=True).check)
    before = pixels(download(page, "Download cut-out")[1])
    page.reload()
    expect(page.locator(CUTOUT)).to_be_visible()
    np.testing.assert_array_equal(pixels(download(page, "Download cut-out")[1]), before)
    mask = mask_of(page)
    assert (mask[120, 290], mask[120, 540]) == (0, 255)
    clear(page)
    add(page, COFFEE)
    expect(page.locator(CUTOUT)).to_be_visible()
    mask = mask_of(page)
    assert (mask[120, 290], mask[120, 540]) == (255, 0)
