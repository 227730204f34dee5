import asyncio
import base64
import io
import json
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import numpy as np
import pytest
from forms import png_that_claims
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from helpers import CAT, COFFEE, disc, iou, pixels, served
from PIL import Image
from starlette.applications import Starlette
from starlette.testclient import TestClient

from se2net.options import OPTIONS
from se2net.server import http
from se2net.server.guard import NOT_UPLOADED
from se2net.server.launch import offered
from se2net.server.markup import notice, panel
from se2net.server.state import AppState
from se2net.server.storage import LOCK, MAX_UPLOAD_BYTES, PREFIX, Storage, own_folder

META = {"meta": {"_type": "gradio.FileData"}}


@pytest.fixture
def predict(server, tmp_path):
    client = Client(server.url, download_files=tmp_path, verbose=False, analytics_enabled=False)
    yield lambda path, **options: client.predict(handle_file(path), api_name="/predict", **options)
    client.close()


def call(server, *data, event=None):
    """Run an event over raw HTTP, and give its output."""
    with httpx.Client(base_url=server.url, timeout=120) as client:
        if event is None:
            (event,) = (d["id"] for d in client.get("/config").json()["dependencies"] if d["api_name"] == "predict")
        session = os.urandom(8).hex()
        client.post("/gradio_api/queue/join", json={"data": data, "fn_index": event, "session_hash": session})
        with client.stream("GET", "/gradio_api/queue/data", params={"session_hash": session}) as events:
            messages = (json.loads(line[5:]) for line in events.iter_lines() if line.startswith("data:"))
            return next(message for message in messages if message["msg"] == "process_completed")["output"]


def as_base64(data):
    return {"url": "data:image/png;base64," + base64.b64encode(data).decode()}


def cutout(server, query="", **files):
    return httpx.post(f"{server.url}/cutout?{query}", files=files or {"file": COFFEE.read_bytes()}, timeout=120)


def test_predict_needs_only_an_image(predict, coffee, forms):
    mask, cutout = predict(COFFEE)
    assert mask.endswith("coffee-mask.png") and pixels(cutout).shape == (400, 600, 4)
    assert np.abs(pixels(mask) / 255 - coffee.mask).mean() < 0.001
    assert iou(pixels(predict(forms / "same/iphone.HEIC", detail=False)[0]) > 127, coffee.mask > 0.5) > 0.95


def test_an_error_names_the_file_and_not_the_server_s_folders(predict, forms):
    with pytest.raises(AppError, match="^cut-off.jpg: damaged"):
        predict(forms / "broken/cut-off.jpg")


def test_a_visitor_cannot_name_a_model_file(predict, tiny_model):
    with pytest.raises(AppError, match="not in the list of choices"):
        predict(CAT, model=str(tiny_model))


def test_no_path_outside_the_uploads_is_opened_or_told_of(server, tmp_path):
    (private := tmp_path / "private.jpg").write_bytes(CAT.read_bytes())
    os.mkfifo(tmp_path / "fifo")
    (root,) = server.temp.glob(f"{PREFIX}*")
    (root / "link.jpg").symlink_to(private)
    paths = (
        private,
        tmp_path / "absent.jpg",
        tmp_path / "fifo",
        root / os.path.relpath(private, root),
        root / "link.jpg",
    )
    for path in paths:
        for extra in ({}, META):
            assert call(server, {"path": str(path), **extra})["error"] == NOT_UPLOADED
    (root / "link.jpg").unlink()


def test_every_file_input_of_every_event_is_guarded(server):
    config = httpx.get(f"{server.url}/config").json()
    kinds, tried = {component["id"]: component["type"] for component in config["components"]}, 0
    for event in (event for event in config["dependencies"] if event["backend_fn"]):
        for place, component in enumerate(event["inputs"]):
            if kinds[component] in ("image", "file"):
                data = [None] * place + [{"path": __file__}]
                assert call(server, *data, event=event["id"])["error"] == NOT_UPLOADED
                tried += 1
    assert tried > 20


def test_a_url_is_not_fetched(server):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), Handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{other.server_port}/a.jpg"
        assert call(server, {"path": url, "url": url, **META})["error"] == NOT_UPLOADED
        assert "plain value" in call(server, None, {"path": url, **META})["error"]
        other.shutdown()
    assert not asked


def test_base64_has_an_upload_s_limits_and_other_arguments_are_optional(server):
    assert call(server, as_base64(CAT.read_bytes()))["data"][0]["orig_name"] == "image-mask.png"
    assert "not an image" in call(server, as_base64(b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n"))["error"]
    assert "120 megapixels" in call(server, as_base64(png_that_claims(13_000, 13_000)))["error"]


def test_an_upload_over_the_limit_is_refused(server):
    files = {"files": ("large.jpg", bytes(MAX_UPLOAD_BYTES + 1))}
    assert httpx.post(f"{server.url}/gradio_api/upload", files=files, timeout=60).status_code == 413


def test_one_request_gives_a_framed_cut_out_and_leaves_no_file(server, coffee):
    before = set(server.temp.rglob("*"))
    answer = cutout(server, "background=white&size=1000x1000&margin=10%25&shadow")
    expected = coffee.cutout("white", size=(1000, 1000), margin=0.1, shadow=True)
    assert answer.headers["content-type"] == "image/png"
    np.testing.assert_array_equal(pixels(io.BytesIO(answer.content)), np.asarray(expected))
    assert set(server.temp.rglob("*")) <= before


def test_options_may_be_form_fields_and_a_colour_needs_no_hash(server, coffee):
    fields = {"background": "00ff00", "grow": "-2", "outline-colour": "red", "outline": "4", "box": "", "mask": ""}
    answer = httpx.post(f"{server.url}/cutout?crop", data=fields, files={"file": COFFEE.read_bytes()}, timeout=120)
    expected = coffee.cutout("#00ff00", True, grow=-2, outline=4, outline_colour="red")
    np.testing.assert_array_equal(pixels(io.BytesIO(answer.content)), np.asarray(expected))
    assert cutout(server, "output=coco").json()["annotations"][0]["area"] > 50_000


def test_health_and_the_description_of_the_api(server):
    assert httpx.get(f"{server.url}/health").json()["status"] == "ok"
    parameters = httpx.get(f"{server.url}/openapi.json").json()["paths"]["/cutout"]["post"]["parameters"]
    assert {parameter["name"] for parameter in parameters} == OPTIONS.keys() - {"mask"} | {"model"}


def test_the_route_takes_a_bare_body_a_mask_and_a_background(server):
    answer = httpx.post(f"{server.url}/cutout?format=webp&quality=70", content=CAT.read_bytes(), timeout=120)
    assert Image.open(io.BytesIO(answer.content)).format == "WEBP"
    Image.fromarray(disc((600, 400), (100, 100), 50)).save(mask := io.BytesIO(), "PNG")
    answer = cutout(server, "crop", file=COFFEE.read_bytes(), mask=mask.getvalue(), background=CAT.read_bytes())
    assert pixels(io.BytesIO(answer.content)).shape == (99, 99, 3)


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        (f"background={CAT}", 400, "is not a colour"),
        (f"mask={CAT}", 400, "mask: no such option"),
        (f"model={CAT}", 400, "the models are dinov2"),
        ("crf=perhaps", 400, "crf: Input should be a valid boolean"),
        ("format=jpg", 400, "cannot be transparent"),
        ("box=1,2", 400, "X0,Y0,X1,Y1"),
        ("size=20000x20000", 413, "120 megapixels"),
    ],
    ids=range(7),
)
def test_the_route_names_what_is_wrong(server, query, status, cause):
    answer = cutout(server, query)
    assert answer.status_code == status and cause in answer.text


def test_the_route_refuses_bad_and_oversized_files(server):
    answer = cutout(server, file=("<b>.jpg", b"text"))
    assert (answer.status_code, answer.headers["content-type"][:10]) == (400, "text/plain")
    assert answer.text.startswith("<b>.jpg: not an image")
    assert cutout(server, file=png_that_claims(13_000, 13_000)).status_code == 413
    assert cutout(server, photo=b"text").status_code == 400


def test_the_route_s_queue_and_body_are_bounded(predictor, tmp_path, monkeypatch):
    state = AppState({"model": lambda: predictor}, Storage(tmp_path))
    route = http.CutoutRoute(state, lambda: http.QUEUE_SIZE - 1)
    with TestClient(Starlette(routes=[route.route])) as client, ThreadPoolExecutor() as pool:
        with state.full_size:  # as a download from the page holds it
            waiting = pool.submit(client.post, "/cutout", content=CAT.read_bytes())
            time.sleep(1)
            assert client.post("/cutout", content=b"x").status_code == 503 and not waiting.done()
        assert waiting.result().status_code == 200
        monkeypatch.setattr(http, "MAX_BODY_BYTES", 1000)
        assert client.post("/cutout", content=CAT.read_bytes()).status_code == 413


def stalled_upload(url, sent):
    connection = socket.create_connection(("127.0.0.1", httpx.URL(url).port))
    connection.sendall(b"POST /cutout HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 9000000\r\n\r\n" + bytes(sent))
    return connection


def test_idle_connections_hold_no_place_in_the_queue(server):
    with ExitStack() as stack:
        for _ in range(http.QUEUE_SIZE + 5):
            stack.enter_context(stalled_upload(server.url, 10))
        time.sleep(0.5)
        assert cutout(server, "detail=false").status_code == 200


def test_a_stalled_upload_gives_its_memory_up_to_a_new_one(predictor, tmp_path, monkeypatch):
    monkeypatch.setattr(http, "MAX_WAITING_BYTES", 100_000)
    app = Starlette(routes=[http.CutoutRoute(AppState({"model": lambda: predictor}, Storage(tmp_path)), int).route])

    async def stalling():
        yield bytes(99_000)
        await asyncio.sleep(60)

    async def both():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://test") as client:
            stalled = asyncio.create_task(client.post("/cutout", content=stalling()))
            await asyncio.sleep(0.2)
            return (await client.post("/cutout", content=CAT.read_bytes())).status_code, (await stalled).status_code

    with ThreadPoolExecutor(1) as pool:  # Playwright may have a loop in this thread
        assert pool.submit(asyncio.run, both()).result() == (200, 503)


def test_the_status_does_not_depend_on_a_file_s_name_or_a_header_s_case(server):
    assert cutout(server, file=("the limit of.jpg", b"text")).status_code == 400
    Image.new("RGB", (64, 64), "white").save(blank := io.BytesIO(), "PNG")
    request = httpx.Request("POST", f"{server.url}/cutout", files={"file": blank.getvalue()})
    kind = request.headers["content-type"].replace("multipart/form-data; boundary", "Multipart/Form-Data; Boundary")
    answer = httpx.post(request.url, content=request.read(), headers={"content-type": kind, "origin": server.url})
    assert "nothing salient" in answer.headers["X-SE2Net-Note"]
    assert "X-SE2Net-Note" in answer.headers["Access-Control-Expose-Headers"]


def test_analytics_are_off_and_no_model_s_path_is_sent(server, tiny_model):
    config = httpx.get(f"{server.url}/config")
    assert config.json()["analytics_enabled"] is False and str(tiny_model.parent) not in config.text


def test_a_hang_up_tidies_up(tmp_path):
    with served(tmp_path, "app.py", "--model", "mobile") as server:
        time.sleep(3)
        assert list(server.temp.glob(f"{PREFIX}*"))
        server.process.send_signal(signal.SIGHUP)
        server.process.wait(60)
        assert not list(server.temp.glob(f"{PREFIX}*"))


def test_a_killed_server_s_folder_goes_and_a_live_one_s_stays(tmp_path):
    (dead := tmp_path / f"{PREFIX}dead").mkdir()
    (dead / LOCK).touch()
    (dead / "photo.jpg").touch()
    with own_folder(tmp_path) as live, own_folder(tmp_path):
        assert live.exists() and not dead.exists()


def test_models_of_one_name_get_their_own_labels(tiny_model, tmp_path):
    (tmp_path / tiny_model.name).write_bytes(b"")
    labels = list(offered([str(tiny_model), str(tmp_path / tiny_model.name)]))
    assert labels == ["tiny.safetensors", "tiny.safetensors (2)", "dinov2", "mobile", "resnet50"]


def test_a_file_s_name_stays_text():
    html = panel('"><b>.jpg', '"><b>', notice("<b>.jpg: empty", error=True))
    assert "<b>" not in html and "&quot;&gt;&lt;b&gt;.jpg" in html


def test_files_expire_by_age_and_then_by_size_unless_they_are_in_use(tmp_path):
    storage = Storage(tmp_path, max_seconds=100, max_bytes=25)
    for age in (1, 2, 3, 4, 200):
        (path := storage.new_folder() / str(age)).write_bytes(bytes(10 if age < 100 else 0))
        os.utime(path, (time.time() - age,) * 2)
    with storage.hold(next(tmp_path.glob("*/4")).parent):
        storage.sweep()
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["1", "2", "4"]
