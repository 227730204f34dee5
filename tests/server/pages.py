"""Using the page in a browser, as a visitor would."""

import base64
import io
import re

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
