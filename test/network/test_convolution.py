"""The network's integer kernel, with no need of PyTorch, so that it can be tested under emulation too."""

import numpy as np
import pytest

from fit_tracking.network.convolution import Filters, Map, convolve, layer, pack_biases, pack_weights
from fit_tracking.network.geometry import UNIT


@pytest.mark.parametrize(("side", "stride", "relu"), [(3, 1, True), (3, 2, True), (1, 1, False)])
def test_a_convolution_gives_what_numpy_gives(side, stride, relu):
    rng, source = np.random.default_rng(0), Map(0, 8, 6, 6)
    out = Map(source.end, 8 // stride, 6 // stride, 32)
    memory = np.zeros(out.end, np.int16)
    source.inner(memory)[:] = rng.integers(-3 * UNIT, 3 * UNIT, (8, 6, 6))
    weights, biases = rng.integers(-999, 999, (32, 6, side, side)) / 4096, rng.integers(-9, 9, 32) / 8
    seen = source.padded(memory) if side > 1 else source.inner(memory)
    windows = np.lib.stride_tricks.sliding_window_view(seen, (side, side), (0, 1))[::stride, ::stride]
    expected = np.floor(np.einsum("rciyx,oiyx->rco", windows, weights) + biases * UNIT + 0.5)

    program = np.array(layer(Filters(0, 0, side, 32), source, out, None, relu), np.int32)
    convolve(program, pack_weights(weights), pack_biases(biases), memory)
    np.testing.assert_array_equal(out.inner(memory), expected.clip(0) if relu else expected)
