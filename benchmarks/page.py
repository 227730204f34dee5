"""Time the page in headless Chromium, on 12-megapixel photos."""

import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import typer
from playwright.sync_api import Page, sync_playwright

from benchmarks.common import print_times, server, write_photo

GRID = "[...document.querySelectorAll('#stages img')].filter(image => image.complete).length == 8"
EDITS = (  # each one's name, tool, and place on the astronaut
    ("a photo's first click", "Remove", 0.72, 0.8),
    ("a click that adds", "Add", 0.82, 0.3),
    ("a dab of the brush", "Erase brush", 0.1, 0.5),
)
CHANGED = (
    "old => { const image = document.querySelector('#result .se-right'); return image.src != old && image.complete }"
)


def _time_edits(page: Page, seconds: dict[str, list[float]]) -> None:
    """A visitor takes a second to pick a tool, and another to aim."""
    for name in ("CRF", "Edge-guided", "Detail"):
        page.get_by_role("checkbox", name=name).click()
    page.get_by_role("button", name="Choose and fix").click()
    for count, (name, tool, x, y) in enumerate(EDITS, 1):
        time.sleep(1)
        page.get_by_label(tool, exact=True).check()
        picture = page.locator("#editor img").first
        picture.wait_for()
        time.sleep(1)
        box = picture.bounding_box()
        assert box
        start = time.perf_counter()
        page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])
        page.wait_for_function(f"document.querySelector('.se-editing[data-edits=\"{count}\"]')")
        seconds[name].append(time.perf_counter() - start)


def main(rounds: int = 5) -> None:
    seconds = defaultdict(list)
    with tempfile.TemporaryDirectory() as temp, server(Path(temp)) as (url, _), sync_playwright() as playwright:
        flags = ["--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        for _ in range(rounds):
            photo = write_photo(Path(temp, "photo.jpg"), (4000, 3000))
            page = browser.new_page()
            page.goto(url)
            page.wait_for_selector("#examples img")
            time.sleep(1)
            start = time.perf_counter()
            page.set_input_files("#photo input[type=file]", photo)
            page.wait_for_function("document.querySelector('#result .se-right')")  # wait_for_selector polls too seldom
            seconds["upload to the first picture"].append(time.perf_counter() - start)
            page.wait_for_function(GRID)
            seconds["upload to the stage grid"].append(time.perf_counter() - start)
            for name, state in (("CRF", "on"), ("Edge-guided", "on"), ("Detail", "off")):
                old, box = page.get_attribute("#result .se-right", "src"), page.get_by_role("checkbox", name=name)
                time.sleep(1)
                start = time.perf_counter()
                box.click(force=True)
                page.wait_for_function(CHANGED, arg=old)
                seconds[f"{name} {state}, first picture"].append(time.perf_counter() - start)
                page.wait_for_function("!document.querySelector('.se-busy')")
                seconds[f"{name} {state}, finished"].append(time.perf_counter() - start)
            _time_edits(page, seconds)
            page.close()
    print_times(seconds)


if __name__ == "__main__":
    typer.run(main)
