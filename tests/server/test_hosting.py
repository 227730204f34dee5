"""The project as a wheel, and as a Space."""

import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from email import message_from_bytes
from zipfile import ZipFile

import httpx
import pytest
import yaml
from gradio_client import Client, handle_file
from helpers import COFFEE, ROOT, iou, pixels, served
from packaging.requirements import Requirement

from se2net.extras import EXTRAS

OFFLINE = {"HF_HUB_OFFLINE": "1"}


def requirements():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    return {Requirement(line) for line in lines if not line.startswith("#")}


def masks_the_cup(server, coffee, folder):
    client = Client(server.url, download_files=folder, verbose=False, analytics_enabled=False)
    mask = pixels(client.predict(handle_file(COFFEE), api_name="/predict")[0])
    client.close()
    return iou(mask > 127, coffee.mask > 0.5) > 0.99


def show(server, photo):
    """All that the page is sent when it shows a photo."""
    with httpx.Client(base_url=server.url, timeout=120) as client:
        events = [event for event in client.get("/config").json()["dependencies"] if event["backend_fn"]]
        event = max(events, key=lambda event: len(event["targets"]))
        session = {"session_hash": os.urandom(8).hex()}
        client.post("/gradio_api/queue/join", json={"data": [{"path": str(photo)}], "fn_index": event["id"], **session})
        return client.get("/gradio_api/queue/data", params=session).text


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel, unpacked outside the checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    return folder / "site"


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    """An uninstalled copy of what a Space runs."""
    folder = tmp_path_factory.mktemp("space")
    for name in ("se2net", "weights", "examples"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "app.py", folder)
    shutil.copy(ROOT / "tests/zerogpu.py", folder)
    return folder


def test_the_wheel_predicts_and_serves_with_its_own_weights_and_examples(installed, coffee, tmp_path):
    env = OFFLINE | {"PYTHONPATH": str(installed)}
    line = [sys.executable, "-m", "se2net", "predict", COFFEE, "-o", "."]
    subprocess.run(line, cwd=tmp_path, env=os.environ | env, check=True)
    assert iou(pixels(tmp_path / "coffee.png")[..., 3] > 127, coffee.mask > 0.5) > 0.99
    assert (installed / "se2net/training/loop.py").exists()
    with served(tmp_path, "-m", "se2net", "app", cwd=tmp_path, env=env) as server:
        assert str(installed / "se2net/examples/cat.jpg") in httpx.get(f"{server.url}/config").text
        assert masks_the_cup(server, coffee, tmp_path)


def declared(installed, *extras):
    """The wheel's requirements for those extras, where "" is the base install."""
    lines = message_from_bytes(next(installed.glob("*.dist-info/METADATA")).read_bytes()).get_all("Requires-Dist")
    return [Requirement(line) for line in lines if (re.findall("extra == '(.*?)'", line) or [""])[0] in extras]


def test_the_base_install_is_light_and_a_missing_extra_s_line_names_its_requirements(installed):
    assert not {"torch", "gradio", "scipy", "scikit-image"} & {r.name for r in declared(installed, "")}
    for extra, needed in EXTRAS.items():
        listed = {(r.name.replace("_", "-"), r.specifier) for r in map(Requirement, needed.values())}
        assert listed == {(r.name, r.specifier) for r in declared(installed, extra)}, extra


def test_requirements_txt_is_the_wheel_s_list_with_the_page_clicks_the_crf_and_video(installed):
    needed = declared(installed, "", "app", "clicks", "crf", "video")
    assert {(r.name.replace("_", "-"), r.specifier) for r in requirements()} == {
        (r.name.replace("_", "-"), r.specifier) for r in needed
    }
    for listed in (requirements(), needed):
        (crf,) = (r.marker for r in listed if r.name == "pydensecrf2")
        assert [crf.evaluate({"python_version": v, "extra": "crf"}) for v in ("3.12", "3.13")] == [True, False]


def test_the_wheel_carries_the_notice_that_the_backbones_need(installed):
    (info,) = installed.glob("*.dist-info")
    assert "License-Expression: MIT AND Apache-2.0 AND BSD-2-Clause" in (info / "METADATA").read_text(encoding="utf-8")
    assert "Apache License" in (info / "licenses/weights/LICENSE-APACHE").read_text()
    notice = (info / "licenses/weights/NOTICE").read_text(encoding="utf-8")
    assert all(path.name in notice for path in (ROOT / "weights").glob("*.safetensors"))


def test_the_readme_s_front_matter_suits_spaces():
    front = yaml.safe_load((ROOT / "README.md").read_text(encoding="utf-8").split("---")[1])
    ranges = {requirement.name: requirement.specifier for requirement in requirements()}
    assert (front["sdk"], front["app_file"], front["python_version"]) == ("gradio", "app.py", "3.12")
    assert front["sdk_version"] in ranges["gradio"] and "2.8.0" in ranges["torch"]
    assert len(front["short_description"]) <= 60


def test_an_uninstalled_copy_serves(space, coffee, tmp_path):
    with served(tmp_path, "app.py", cwd=space, env=OFFLINE) as server:
        assert str(space / "examples/cat.jpg") in httpx.get(f"{server.url}/config").text
        assert masks_the_cup(server, coffee, tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="ZeroGPU is Linux")
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_zerogpu(space, coffee, tmp_path, device):
    """With "cuda" the models go to the emulated GPU at start. With "cpu" the forked worker can run them here."""
    env = OFFLINE | {
        "SPACES_ZERO_GPU": "true",
        "SPACES_ZERO_DEVICE_API_URL": "http://127.0.0.1",  # required, and never called: see zerogpu.py
        "ZEROGPU_OFFLOAD_DIR": str(tmp_path / "offload"),
        "ZEROGPU_MMAP_AUTOPRUNE_PATTERN": str(tmp_path / "nothing"),
        "REFUSE_WHILE_THIS_EXISTS": str(tmp_path / "refuse"),
        "WAIT_WHILE_THIS_EXISTS": str(tmp_path / "wait"),
    }
    with served(tmp_path, "zerogpu.py", *["--device", "cpu"] * (device == "cpu"), cwd=space, env=env) as server:
        assert "reported to the scheduler" in server.log.read_text()
        if device == "cpu":
            assert masks_the_cup(server, coffee, tmp_path) and "forked: True" in server.log.read_text()
            show(server, space / "examples/cat.jpg")
            (tmp_path / "wait").touch()
            with ThreadPoolExecutor() as pool:
                waiting = pool.submit(show, server, space / "examples/coffee.jpg")
                time.sleep(1)
                assert "451×300" in show(server, space / "examples/cat.jpg") and not waiting.done()
            assert int(re.search(r"took (\d+) ms", waiting.result())[1]) < 9000
        else:
            assert int(re.search(r"moved to CUDA: (\d+)", server.log.read_text())[1]) > 80e6
        (tmp_path / "refuse").touch()  # the CPU takes over
        assert masks_the_cup(server, coffee, tmp_path)
        (tmp_path / "refuse").write_text("a fault")
        answer = httpx.post(
            f"{server.url}/cutout", content=COFFEE.read_bytes(), headers={"X-IP-Token": "mine"}, timeout=120
        )
        assert answer.status_code == 200 and "token: mine" in server.log.read_text()
