import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-background-networking", "--use-fake-device-for-media-stream"]
    with sync_playwright() as playwright:  # with no Chromium on the path, Playwright's own is used
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visit(browser, server):
    """Open the page as a new visitor. It may raise no script error, and ask no other host for anything."""
    contexts, faults = [], []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def open_page(width=1440, height=900, server=server, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.route(lambda url: not url.startswith(server.url), refuse)
        page.on("pageerror", faults.append)
        page.goto(server.url)
        page.wait_for_selector("#examples img")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
