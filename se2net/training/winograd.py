"""Table 1's wide convolutions with a fraction of the products, for training on a CPU.

This is Toom-Cook (Winograd) convolution. A kernel and a tile of the input are polynomials: they are evaluated at a few
points, multiplied there, and interpolated. A 7×7 layer needs 4.5 products for each pixel and pair of channels, in place
of 49, and a 3×3 layer needs 2.25 in place of 9.
"""

import cmath
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

LEAST_CHANNELS = 128  # the transforms take a larger share of a narrower layer, and none has been timed
_REAL = (0, cmath.inf, 1, -1, 2, -0.5)
# By kernel size: a tile's side, and the points. More real points would lose digits, so the rest are on the unit circle.
SCHEMES = {
    3: (4, _REAL),
    7: (8, (*_REAL, -2, 0.5, *(cmath.rect(1, cmath.pi * turn) for turn in (1 / 3, 1 / 2, 2 / 3)))),
}


def suits(conv: nn.Conv2d) -> bool:
    """For a layer of a stage, which always has stride 1 and "same" padding."""
    return conv.kernel_size[0] in SCHEMES and min(conv.in_channels, conv.out_channels) >= LEAST_CHANNELS


def transform_kernels(weight: Tensor) -> Tensor:
    """(outputs, inputs, k, k) to (products², inputs, outputs)."""
    outputs, inputs, kernel, _ = weight.shape
    _, to_points, _ = _matrices(kernel)
    taps = weight.permute(2, 3, 1, 0).reshape(kernel**2, -1)
    return (torch.kron(to_points, to_points) @ taps).view(-1, inputs, outputs)


def convolve(x: Tensor, kernels: Tensor, kernel: int, bias: Tensor | None) -> Tensor:
    """`F.conv2d` with "same" padding, given `transform_kernels(weight)`. The result is channels-last."""
    _, inputs, height, width = x.shape
    from_input, _, to_output = _matrices(kernel)
    tile, span, margin = len(to_output), from_input.shape[1], kernel // 2
    padded = F.pad(x.permute(0, 2, 3, 1), (0, 0, margin, margin + -width % tile, margin, margin + -height % tile))
    places = torch.arange(padded[..., 0].numel()).view(padded.shape[:3]).unfold(1, span, tile).unfold(2, span, tile)
    tiles = padded.reshape(-1, inputs).index_select(0, places.permute(3, 4, 0, 1, 2).flatten())
    products = _both_axes(from_input, tiles).view(len(kernels), -1, inputs) @ kernels
    y = _both_axes(to_output, products).view(tile, tile, *places.shape[:3], -1).permute(2, 3, 0, 4, 1, 5)
    y = y.flatten(3, 4).flatten(1, 2)[:, :height, :width]
    return (y.contiguous() if bias is None else y + bias).permute(0, 3, 1, 2)


def _both_axes(matrix: Tensor, tiles: Tensor) -> Tensor:
    """M·X·Mᵀ for every tile X, where memory runs (row, column, everything else)."""
    rows, side = matrix.shape
    return torch.bmm(matrix.expand(rows, -1, -1), (matrix @ tiles.reshape(side, -1)).view(rows, side, -1))


@cache
def _matrices(kernel: int) -> tuple[Tensor, ...]:
    """In one dimension, B, G and A such that A·(B·input * G·kernel) is their correlation."""
    tile, points = SCHEMES[kernel]
    outputs, taps = _evaluation(points, tile), _evaluation(points, kernel)
    # Output i, through tap j, must read input i + j and no other.
    pairs = np.einsum("pi,pj->ijp", outputs, taps).reshape(tile * kernel, -1)
    wanted = np.eye(tile + kernel - 1)[np.add.outer(range(tile), range(kernel)).ravel()]
    inputs = np.linalg.lstsq(pairs, wanted, rcond=None)[0]
    return tuple(torch.tensor(m.round(12), dtype=torch.float32).contiguous() for m in (inputs, taps, outputs.T))


def _evaluation(points: tuple[complex, ...], terms: int) -> np.ndarray:
    """Rows that evaluate a polynomial at the points. A complex point and its conjugate take three real products."""
    rows: list[np.ndarray] = []
    for point in points:
        powers = point ** np.arange(terms) if abs(point) <= 1 else (1 / point) ** np.arange(terms)[::-1]
        rows += [powers.real, powers.imag, powers.real + powers.imag] if point.imag else [powers]
    return np.array(rows)
