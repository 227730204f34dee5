"""The compiled graphs, and what programs that fork, pickle or lack torch need of them."""

import os
import pickle
import shutil
import subprocess
import sys
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import CAT, COFFEE, ROOT, disc, iou, pixels

import se2net
from se2net.files import EXAMPLES, WEIGHTS
from se2net.hub import DETAIL, locate, shipped
from se2net.image import read_photo
from se2net.image.maps import sigmoid
from se2net.pipeline import OpenPhoto
from se2net.runtime import CpuRunner
from se2net.runtime.compile import rounded_kernels
from se2net.runtime.cpu import graph_path
from se2net.runtime.pytorch import TorchRunner

PHOTOS = sorted(EXAMPLES.glob("*.jpg"))
BASE_INSTALL = """
import sys
sys.modules.update(dict.fromkeys("torch timm gradio scipy skimage huggingface_hub filelock onnx".split()))
"""
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def python(code, *arguments, **options):
    line = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, timeout=180, cwd=ROOT, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_each_shipped_checkpoint_has_one_graph_which_holds_no_copy_of_large_weights():
    graphs = {graph_path(path, path == DETAIL) for path in WEIGHTS.glob("*.safetensors")}
    assert graphs == set(WEIGHTS.glob("*.onnx")), "run `se2net compile`"
    assert max(graph.stat().st_size for graph in graphs) < 3e6


@pytest.mark.parametrize(("name", "bound"), [("dinov2", 0.006), ("mobile", 1e-5), ("resnet50", 1e-5)])
def test_a_graph_gives_its_checkpoint_s_maps_on_every_example(name, bound):
    assert name in shipped()
    quick, plain = (se2net.load(name, runner) for runner in (CpuRunner(), TorchRunner("cpu")))
    for path in PHOTOS:
        found, expected = (predictor.predict_logits(read_photo(path)) for predictor in (quick, plain))
        for branch, logits in expected.logits.items():
            assert np.abs(sigmoid(found.logits[branch]) - sigmoid(logits)).mean() < bound, path.name
        assert np.abs(sigmoid(found.kinds) - sigmoid(expected.kinds)).mean() < 10 * bound, path.name


def test_the_detail_graph_gives_its_checkpoint_s_alpha_on_every_example(predictor):
    plain = copy(predictor)
    plain.detail = replace(predictor.detail, forward=TorchRunner("cpu").load_detail(DETAIL))
    for path in PHOTOS:
        found = predictor.predict(path)
        expected = OpenPhoto(plain, found.photo, found.prediction).finish(found.settings)
        assert 0 < np.abs(found.mask - expected.mask).mean() < 0.002, path.name


def test_black_bars_on_white_do_not_overflow_and_tiles_do_not_affect_each_other():
    tiles = np.random.default_rng(0).integers(100, 130, (2, 128, 128, 5), np.uint8)
    bars = np.arange(128) // 12 % 2 > 0
    tiles[0], tiles[..., 3:] = np.where(bars, 0, 255)[:, None], 0
    coarse = np.tile(np.float32(np.where(bars, 3, -3)), (2, 128, 1))
    forward = CpuRunner().load_detail(DETAIL)
    quick, plain = forward(tiles, coarse), TorchRunner("cpu").load_detail(DETAIL)(tiles, coarse)
    assert np.abs(sigmoid(plain[0]) - sigmoid(quick[0])).mean() < 0.01
    np.testing.assert_allclose(forward(tiles[1:], coarse[1:]), quick[1:], atol=0.1)


def test_rounding_keeps_each_kernel_s_sum():
    kernels = torch.randn(8, 8, 3, 3, generator=torch.Generator().manual_seed(0)).clamp(-2, 2) * 30
    kernels[:, 0, 0, 0] = 64
    rounded = rounded_kernels(kernels)
    assert torch.equal(rounded, rounded.round()) and (rounded - kernels).abs().max() < 1
    assert (rounded - kernels).sum((2, 3)).abs().max() <= 0.501


def test_your_own_checkpoint_compiles_and_a_changed_one_does_not_use_the_old_graph(command, tiny_model, tmp_path):
    own = shutil.copy(tiny_model, tmp_path / "own.safetensors")
    expected = se2net.load(own).predict(CAT, detail=False).mask
    assert command("compile", own).status == 0
    python(BASE_INSTALL + "import se2net; se2net.load(sys.argv[1]).predict(sys.argv[2])", own, CAT)
    np.testing.assert_allclose(se2net.load(own).predict(CAT, detail=False).mask, expected, atol=0.005)
    shutil.copy(locate("mobile"), own)
    assert se2net.load(own).predict(CAT, detail=False).edge is not None


def test_the_base_install_cuts_out_and_names_the_command_for_the_rest(coffee, tiny_model, tmp_path):
    code = """
from se2net.cli import main
photo, out, own = sys.argv[1:]
predict = ["predict", photo, "-o", out, "--overwrite"]
for line in (predict, ["app"], [*predict, "--edge-guided"], [*predict, "--model", own], [*predict, "--device", "cuda"],
             ["train", "mobile", "--data", "."], ["export", "-o", "a.onnx"], ["evaluate", ".", "."]):
    try:
        main(line)
    except SystemExit:
        pass
"""
    done, *errors = python(BASE_INSTALL + code, COFFEE, tmp_path, tiny_model).stderr.splitlines()
    assert "1 of 1 written" in done and iou(pixels(tmp_path / "coffee.png")[..., 3] > 127, coffee.mask > 0.5) > 0.99
    for error, package in zip(errors, ["gradio", "scikit-image", "timm", "timm", "timm", "timm", "scipy"], strict=True):
        assert "run `pip install " in error and f'"{package}>=' in error


@pytest.mark.skipif(sys.platform != "linux", reason="sets the process's affinity")
def test_without_a_gpu_torch_is_not_imported_telemetry_is_off_and_threads_fit_the_cores():
    code = """
import os, sys
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import se2net, se2net.runtime, se2net.threads
se2net.runtime.DRIVER_FILES = ()
se2net.load("mobile").predict(sys.argv[1])
print("torch" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"], se2net.threads.CORES)
"""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "OPENCV_"))}
    assert python(code, CAT, env=env).stdout.split() == ["False", "1", "1"]


@needs_fork
@pytest.mark.parametrize("own", [False, True])
def test_a_forked_worker_predicts_and_exits(tiny_model, own):
    code = """
import os, sys, se2net
predictor = se2net.load(sys.argv[1], "cpu")
before = predictor.predict(sys.argv[2]).mask
if not (child := os.fork()):
    after = predictor.predict(sys.argv[2]).mask
    del predictor
    sys.exit(int(abs(after - before).mean() > 1e-4))
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    threads = {"OMP_NUM_THREADS": "2", "OPENCV_FOR_THREADS_NUM": "2"}
    assert not python(code, tiny_model if own else "mobile", COFFEE, env=os.environ | threads).stdout


def test_a_predictor_and_its_results_can_be_pickled(predictor, coffee):
    data = pickle.dumps(predictor)
    assert len(data) < 2000 and pickle.loads(data).name == "dinov2"
    np.testing.assert_array_equal(pickle.loads(data).predict(COFFEE).alpha, coffee.alpha)
    for result in (coffee, predictor.predict(COFFEE, mask=coffee.alpha)):
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).edge, coffee.edge)


def test_a_given_mask_runs_no_network(command, monkeypatch, tmp_path):
    monkeypatch.setattr("onnxruntime.InferenceSession", lambda *_: pytest.fail("a network was loaded"))
    result = se2net.load(device="cpu").predict(COFFEE, mask=disc((600, 400), (100, 100), 50))
    result.save(tmp_path / "mask.png")
    done = command("predict", COFFEE, "--mask", tmp_path / "mask.png", "-o", tmp_path / "cut.png", "--device", "cpu")
    assert done.status == 0 and pixels(tmp_path / "cut.png")[100, 100, 3] == 255
