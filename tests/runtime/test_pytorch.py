import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from helpers import COFFEE, pixels, tiny
from torch import nn

from se2net.hub import DETAIL, locate, shipped
from se2net.image import resample
from se2net.model import checkpoint
from se2net.model.inference import ModelInference
from se2net.runtime.pytorch import AcceleratorRunner, TorchRunner


@pytest.mark.parametrize("changes", [{"context_blocks": 1}, {"backbone": "resnet50"}, {"backbone": "resnet18"}])
def test_folding_keeps_a_cnn_s_maps(changes):
    network, levels = tiny(**changes), torch.randint(256, (4, 64, 64, 3), dtype=torch.uint8)
    x = levels.permute(0, 3, 1, 2) / 255
    with torch.no_grad():
        for module in network.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.weight.uniform_(0.5, 1)
                module.momentum = 1
        network.train()(x)  # so that batch norm has statistics to fold
        plain, quick = network.eval()(x), ModelInference(network)(levels)
    torch.testing.assert_close(quick, plain, atol=2e-3, rtol=0)


@pytest.mark.parametrize("name", shipped())
def test_folding_keeps_a_shipped_model_s_maps(name):
    network, square = checkpoint.load(locate(name)), torch.tensor(resample(pixels(COFFEE), (112, 112)))[None]
    with torch.no_grad():
        plain = network(square.permute(0, 3, 1, 2) / 255)
        torch.testing.assert_close(ModelInference(network)(square), plain, atol=2e-3, rtol=0)


def test_folding_keeps_the_detail_stage_s_alpha(coffee):
    window = np.s_[40:168, 100:228]
    tile = np.dstack([pixels(COFFEE)[window], np.full((128, 128, 2), 60, np.uint8)])[None]
    coarse = coffee.stage_regions[0][window][None] * 12 - 6
    quick = TorchRunner("cpu").load_detail(DETAIL)(tile, coarse)
    rgb, kinds = (torch.tensor(tile).permute(0, 3, 1, 2) / 255).split(3, 1)
    with torch.no_grad():
        plain = checkpoint.load_detail(DETAIL)(rgb, torch.tensor(coarse)[None], kinds)
    assert (plain[0].sigmoid() - torch.tensor(quick).sigmoid()).abs().mean() < 1e-5


def test_an_accelerator_runs_one_thread_at_a_time():
    network, inside, most = tiny(), [], []

    def enter(*_):
        inside.append(1)
        time.sleep(0.02)
        most.append(len(inside))
        inside.pop()

    network.register_forward_pre_hook(enter)
    forward = AcceleratorRunner("cpu").take_network(network).forward
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(forward, np.zeros((8, 1, 64, 64, 3), np.uint8)))
    assert most == [1] * 8
