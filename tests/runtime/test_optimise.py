import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from helpers import COFFEE, pixels, tiny
from torch import nn

import se2net
from se2net.hub import DETAIL, locate, shipped
from se2net.image import read_photo
from se2net.model import checkpoint
from se2net.runtime import optimise, runner
from se2net.runtime.optimise import optimise_for_inference

CPU = torch.device("cpu")


@pytest.mark.parametrize("changes", [{"context_blocks": 1}, {"backbone": "resnet50"}, {"backbone": "resnet18"}])
def test_optimising_keeps_a_cnn_s_maps(changes):
    network, x = tiny(**changes), torch.rand(4, 3, 64, 64)
    with torch.no_grad():
        for module in network.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.weight.uniform_(0.5, 1)
                module.momentum = 1
        network.train()(x)  # so that batch norm has statistics to fold
        plain, quick = network.eval()(x), optimise_for_inference(network, CPU)(x)
    torch.testing.assert_close(quick, plain, atol=2e-3, rtol=0)


@pytest.mark.parametrize("name", shipped())
def test_optimising_keeps_a_shipped_model_s_mask(name):
    predictor = se2net.load(name, "cpu")
    square = predictor.preprocess(read_photo(COFFEE))
    with torch.no_grad():
        plain = checkpoint.load(locate(name))(torch.tensor(square).permute(2, 0, 1)[None] / 255)["region"][0]
    quick = torch.tensor(predictor.forward([square])[0].logits["region"])
    assert (plain.sigmoid() - quick.sigmoid()).abs().mean() < 0.002


def test_optimising_keeps_the_detail_stage_s_alpha_in_float32(monkeypatch, coffee):
    monkeypatch.setattr(optimise, "runs_int8", lambda _: False)
    window = np.s_[40:168, 100:228]
    tile, coarse = pixels(COFFEE)[window][None].copy(), coffee.stage_regions[0][window][None] * 12 - 6
    quick = runner.Runner(CPU).load_detail(checkpoint.load_detail(DETAIL))(tile, coarse)
    with torch.no_grad():
        plain = checkpoint.load_detail(DETAIL)(torch.tensor(tile).permute(0, 3, 1, 2) / 255, torch.tensor(coarse)[None])
    assert (plain[0].sigmoid() - torch.tensor(quick).sigmoid()).abs().mean() < 1e-5


def test_an_accelerator_runs_one_thread_at_a_time():
    network, inside, most = tiny(), [], []

    def enter(*_):
        inside.append(1)
        time.sleep(0.02)
        most.append(len(inside))
        inside.pop()

    network.register_forward_pre_hook(enter)
    forward = runner.AcceleratorRunner(CPU).load_model(network)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(forward, np.zeros((8, 1, 64, 64, 3), np.uint8)))
    assert most == [1] * 8


@pytest.mark.skipif(sys.platform != "linux", reason="only there does torch use libgomp")
@pytest.mark.parametrize(("given", "used"), [({}, "1000"), ({"GOMP_SPINCOUNT": "7"}, "7")])
def test_idle_threads_spin_briefly_unless_the_user_says_otherwise(given, used, monkeypatch):
    monkeypatch.delenv("GOMP_SPINCOUNT")
    env = os.environ | given | {"OMP_DISPLAY_ENV": "verbose"}
    line = [sys.executable, "-c", "import se2net, torch"]
    assert f"GOMP_SPINCOUNT = '{used}'" in subprocess.run(line, env=env, capture_output=True, text=True).stderr
