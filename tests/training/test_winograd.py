import copy

import pytest
import torch
import torch.nn.functional as F
from helpers import tiny

from se2net.training import cpu, winograd

WIDE = {"stages": 2, "feature_width": 128, "first_width": 128, "later_width": 128, "later_kernel": 7}


def count(network, kind):
    return sum(isinstance(module, kind) for module in network.modules())


@pytest.mark.parametrize("kernel", winograd.SCHEMES)
@pytest.mark.parametrize("size", [(1, 1), (16, 8), (11, 21)])
def test_it_is_a_convolution_with_the_same_gradients(kernel, size):
    torch.manual_seed(0)
    x, weight, bias = leaves = torch.randn(2, 5, *size), torch.randn(3, 5, kernel, kernel) / kernel, torch.randn(3)
    for leaf in leaves:
        leaf.requires_grad_()
    direct = F.conv2d(x, weight, bias, padding="same")
    quick = winograd.convolve(x, winograd.transform_kernels(weight), kernel, bias)
    pull = torch.randn_like(direct)
    found, expected = ((y, *torch.autograd.grad(y, leaves, pull)) for y in (quick, direct))
    torch.testing.assert_close(found, expected, atol=5e-4, rtol=0)


def test_narrow_stages_are_left_alone():
    cpu.use_quick_kernels(network := tiny())
    assert count(network, cpu.WinogradConv) == 0


def test_wide_stages_are_tiled_for_training_and_keep_their_weights():
    plain, x = tiny(**WIDE).train(), torch.rand(2, 3, 64, 64)
    quick = copy.deepcopy(plain)
    cpu.use_quick_kernels(quick)
    assert count(quick, cpu.WinogradConv) == 14
    torch.testing.assert_close(quick.state_dict(), plain.state_dict(), atol=0, rtol=0)
    torch.testing.assert_close(quick(x), plain(x), atol=1e-3, rtol=0)


def test_mixed_precision_does_not_reach_the_tiles():
    conv, x = cpu.WinogradConv(8, 8, 7, padding=3), torch.randn(1, 8, 16, 16)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = conv(x)
    torch.testing.assert_close(mixed, F.conv2d(x, conv.weight, conv.bias, padding=3), atol=1e-4, rtol=0)
