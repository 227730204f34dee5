"""Using the page in a browser, as a visitor would."""

import base64
import io
import re
from zipfile import ZipFile

import numpy as np
from helpers import pixels
from PIL import Image
from playwright.sync_api import expect

expect.set_options(timeout=60_000)
CUTOUT = "#result .se-right"


def add(page, path, where="#photo"):
    page.set_input_files(f"{where} input[type=file]", path)


def clear(page, where="#photo"):
    page.locator(where).get_by_label(re.compile("Remove Image|Clear")).click()


def shown(page, selector):
    url = page.locator(selector).first.get_attribute("src")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))


def changes(page, selector, action):
    image = page.locator(selector).first
    before = image.get_attribute("src")
    action()
    expect(image).not_to_have_attribute("src", before)
    return before


def download(page, label):
    with page.expect_download() as event:
        page.get_by_role("button", name=label).click()
    return event.value.suggested_filename, event.value.path()


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def toggle(page, name):
    return page.get_by_role("checkbox", name=name)


def mask_of(page):
    return pixels(download(page, "Download mask")[1])


def on_screen(page, x, y):
    # In one step, since the editor replaces its pictures whenever the server redraws them.
    box = page.wait_for_function("document.querySelector('#editor img')?.getBoundingClientRect().toJSON()").json_value()
    return {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}


def touch(page, *frames):
    session = page.context.new_cdp_session(page)
    for number, fingers in enumerate(frames):
        kind = "touchMove" if number and len(fingers) == len(frames[number - 1]) else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        page.wait_for_timeout(50)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def use(page, tool, *points, by_touch=False):
    """Pick a tool, and drag it through points that are shares of the photo."""
    page.get_by_label(tool, exact=True).check()
    page.locator("#editor").scroll_into_view_if_needed()
    count, places = page.evaluate("se2net.actions().length"), [on_screen(page, *point) for point in points]
    if by_touch:
        touch(page, *([place] for place in places))
    else:
        page.mouse.move(**places[0])
        page.mouse.down()
        page.mouse.move(**places[-1], steps=4)
        page.mouse.up()
    expect(page.locator(".se-editing")).to_have_attribute("data-edits", str(count + 1))


def zipped(page):
    with page.expect_download() as event:
        page.locator("#zip a").click()
    with ZipFile(event.value.path()) as archive:
        return {name: io.BytesIO(archive.read(name)) for name in archive.namelist()}
