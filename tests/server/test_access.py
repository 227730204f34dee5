import re

import httpx
import pytest
from gradio_client import Client, handle_file
from helpers import CAT, served

SECRET = "open sesame 7"
# The server itself lists its routes, so that one which Gradio adds later is walked too.
LISTING = """
import sys, gradio
from se2net.cli import main

def paths(routes, prefix=""):
    for route in routes:
        if included := getattr(route, "original_router", None):
            yield from paths(included.routes, prefix)
        else:
            yield prefix + route.path

wait = gradio.Blocks.block_thread
gradio.Blocks.block_thread = lambda page: (print("routes:", *paths(page.app.routes), "end"), wait(page))
main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    line = "-c", LISTING, "app", "--model", "mobile"
    with served(tmp_path_factory.mktemp("locked"), *line, env={"SE2NET_SECRET": SECRET}) as server:
        yield server


def test_no_route_answers_without_the_secret(locked):
    while not (listed := re.search("routes: (.*) end", locked.log.read_text())):
        assert locked.process.poll() is None
    paths = {re.sub(r"{.*?}", "x", path) for path in listed[1].split()}
    assert len(paths) > 40 and {"/cutout", "/health", "/gradio_api/upload", "/gradio_api/startup-events"} < paths
    wrong = {"Authorization": "Bearer open sesame", "Cookie": f"se2net-login={SECRET}"}
    with httpx.Client(base_url=locked.url) as client:
        for path in paths:
            for method, headers in (("GET", {}), ("POST", {}), ("GET", wrong)):
                assert client.request(method, path, headers=headers).status_code == 401, path


def test_a_token_or_a_login_opens_it(locked, tmp_path):
    bearer = {"Authorization": f"Bearer {SECRET}"}
    assert httpx.post(f"{locked.url}/cutout", content=CAT.read_bytes(), headers=bearer, timeout=120).status_code == 200
    client = Client(locked.url, headers=bearer, download_files=tmp_path, verbose=False, analytics_enabled=False)
    assert client.predict(handle_file(CAT), api_name="/predict")[0].endswith("cat-mask.png")
    client.close()
    with httpx.Client(base_url=locked.url) as browser:
        assert "not the password" in browser.post("/login", data={"secret": "guess"}).text
        cookie = browser.post("/login", data={"secret": SECRET}).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "sesame" not in cookie
        assert browser.get("/config").status_code == 200
