import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import COFFEE
from torch import nn

import se2net
from se2net.hub import DETAIL
from se2net.model import DetailConfig, DetailNet, checkpoint
from se2net.runtime import Runner, optimise
from se2net.runtime.int8 import Int8Conv, Int8Linear, Quantiser, _rounded_kernels
from se2net.runtime.int8_detail import _MaxPool

CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif(not optimise.runs_int8(CPU), reason="needs a CPU with AVX2")


@pytest.fixture(autouse=True)
def no_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def test_a_code_keeps_values_to_half_a_level_and_saturates():
    x = torch.randn(2, 5, 6, 7)
    code = Quantiser.fitting(x)
    assert ((code(x).float() - code.zero) * code.scale - x).abs().max() <= 0.501 * code.scale
    assert (code(x + 100) == 255).all()


def test_pooling_bytes_equals_pooling_floats():
    x = torch.randint(256, (2, 8, 12, 16), dtype=torch.uint8).contiguous(memory_format=torch.channels_last)
    assert torch.equal(_MaxPool()(x).float(), nn.MaxPool2d(3, 2, 1)(x.float()))


@needs_int8
@pytest.mark.parametrize("offset", [-9, 0, 9])
def test_a_convolution_keeps_its_output_up_to_the_border(offset):
    conv, x = nn.Conv2d(16, 8, 3, padding=1), torch.randn(1, 16, 9, 11) + offset
    assert (Int8Conv(conv)(x) - conv(x)).abs().max() < 0.03 * conv(x).abs().max()


@needs_int8
def test_the_largest_products_do_not_saturate_without_vnni():
    """oneDNN reads its limit once, so this takes a process of its own."""
    script = """
import torch
from se2net.runtime import int8

int8.cpu_has = lambda feature: feature == "avx2"
torch.set_grad_enabled(False)
conv, linear, x = torch.nn.Conv2d(64, 64, 3), torch.nn.Linear(64, 64), torch.ones(1, 64, 64, 64)
for plain, quick in ((conv, int8.Int8Conv), (linear, int8.Int8Linear)):
    plain.weight.fill_(1)
    print(float((quick(plain)(x) / plain(x) - 1).abs().max()))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"})
    assert [float(error) for error in printed.split()] == pytest.approx([0, 0], abs=0.01)


def test_rounding_keeps_each_kernel_s_sum():
    kernels = torch.randn(8, 8, 9) * 30
    rounded = _rounded_kernels(kernels)
    assert torch.equal(rounded, rounded.round()) and (rounded - kernels).abs().max() < 1
    assert (rounded - kernels).sum(2).abs().max() <= 0.501


@needs_int8
def test_a_huge_token_does_not_coarsen_the_others():
    linear, x = nn.Linear(64, 32), torch.randn(1, 5, 64)
    x[0, 0] *= 1000
    x[0, 1] = 0
    torch.testing.assert_close(Int8Linear(linear)(x)[0, 1:], linear(x)[0, 1:], atol=0.03, rtol=0)


@needs_int8
def test_the_default_mask_is_that_of_float32(monkeypatch):
    quick = se2net.load(device="cpu").predict(COFFEE).mask
    monkeypatch.setattr(optimise, "runs_int8", lambda _: False)
    assert 0 < np.abs(se2net.load(device="cpu").predict(COFFEE).mask - quick).mean() < 0.002


@needs_int8
def test_black_bars_on_white_do_not_overflow_and_tiles_do_not_affect_each_other():
    tiles = np.random.default_rng(0).integers(100, 130, (2, 128, 128, 3), np.uint8)
    bars = np.arange(128) // 12 % 2 > 0
    tiles[0] = np.where(bars, 0, 255)[:, None]
    coarse = np.tile(np.float32(np.where(bars, 3, -3)), (2, 128, 1))
    forward = Runner(CPU).load_detail(checkpoint.load_detail(DETAIL))
    quick = forward(tiles, coarse)
    plain = checkpoint.load_detail(DETAIL)(torch.tensor(tiles).permute(0, 3, 1, 2) / 255, torch.tensor(coarse)[:, None])
    assert (plain[0, 0].sigmoid() - torch.tensor(quick[0]).sigmoid()).abs().mean() < 0.01
    np.testing.assert_allclose(forward(tiles[1:], coarse[1:]), quick[1:], atol=0.1)


@needs_int8
def test_a_detail_stage_at_step_zero_gives_the_coarse_map_back():
    coarse = np.random.default_rng(0).standard_normal((1, 64, 64), np.float32)
    fine = Runner(CPU).load_detail(DetailNet(DetailConfig()))(np.zeros((1, 64, 64, 3), np.uint8), coarse)
    assert np.ptp((fine - coarse / 2)[0, ::2, ::2]) < 1e-4
