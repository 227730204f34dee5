"""Time the page in headless Chromium, on 12-megapixel photos."""

import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import typer
from playwright.sync_api import sync_playwright

from benchmarks.common import print_times, server, write_photo

GRID = "[...document.querySelectorAll('#stages img')].filter(image => image.complete).length == 8"
CHANGED = (
    "old => { const image = document.querySelector('#result .se-right'); return image.src != old && image.complete }"
)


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
    print_times(seconds)


if __name__ == "__main__":
    typer.run(main)
