"""The network's integer kernels, with no need of PyTorch, so that they can be tested under emulation too."""

import numpy as np
import pytest

from fit_tracking.network.attention import Tables, attend
from fit_tracking.network.convolution import Filters, Map, convolve, layer, pack_biases
from fit_tracking.network.geometry import HEADS, KEY, UNIT
from fit_tracking.network.products import cells_in_fives, pack_weights
from fit_tracking.network.winograd import transform_weights


def both_ways(inputs, side, stride=1, relu=True, winograd=False):
    """What the kernel and NumPy make of `inputs[row, column, channel]`."""
    rng, source = np.random.default_rng(0), Map(0, *inputs.shape)
    out = Map(source.end, source.rows // stride, source.columns // stride, 32)
    memory = np.zeros(out.end, np.int16)
    source.inner(memory)[:] = inputs
    weights = rng.integers(-99, 99, (32, source.channels, side, side)) / 1024
    biases = rng.integers(-9, 9, 32) / 8
    seen = source.padded(memory) if side > 1 else source.inner(memory)
    windows = np.lib.stride_tricks.sliding_window_view(seen, (side, side), (0, 1))[::stride, ::stride]
    expected = np.floor(np.einsum("rciyx,oiyx->rco", windows, weights) + biases * UNIT + 0.5)

    weights = transform_weights(weights) if winograd else weights
    program = np.array(layer(Filters(0, 0, weights.shape[2], 32), source, out, None, relu), np.int32)
    convolve(program, pack_weights(weights), pack_biases(biases), memory)
    return out.inner(memory), expected.clip(0 if relu else -32767, 32767)


@pytest.mark.parametrize(("side", "stride", "relu"), [(3, 1, True), (3, 2, True), (1, 1, False)])
def test_a_convolution_gives_what_numpy_gives(side, stride, relu):
    inputs = np.random.default_rng(1).integers(-3 * UNIT, 3 * UNIT, (8, 6, 6))
    np.testing.assert_array_equal(*both_ways(inputs, side, stride, relu))


@pytest.mark.parametrize(("least", "most"), [(-3, 3), (-32, 32), (0, 64), (60, 64)])
def test_winograd_differs_only_by_rounding_over_its_whole_range(least, most):
    inputs = np.random.default_rng(1).integers(least * UNIT, most * UNIT, (8, 6, 32))
    np.testing.assert_allclose(*both_ways(inputs, 3, relu=False, winograd=True), atol=2)


def test_attention_gives_what_numpy_gives():
    rng = np.random.default_rng(0)
    shapes = {"places": (HEADS, 64, 64), "place_bias": (HEADS, 1, 64), "strength": (HEADS, 1, 64)}
    weights = {name: rng.uniform(-2, 2, shape).astype(np.float32) for name, shape in shapes.items()}
    weights["log_sharpness"] = np.full((HEADS, 1, 1), 3, np.float32)
    weights["gate.weight"], weights["gate.bias"] = (
        np.zeros((64, 64, 1, 1), np.float32),
        np.zeros(64, np.float32),
    )
    keys, values = (rng.integers(-9 * UNIT, 9 * UNIT, (8, 8, HEADS * each), np.int16) for each in (KEY, 64))
    features = Map(0, 3, 4, 64)
    queries = Map(features.end, 3, 4, HEADS * KEY)
    out = Map(queries.end, 3, 4, 64)
    memory = rng.integers(-9 * UNIT, 9 * UNIT, out.end, np.int16)
    cells = [each.positions(*cells_in_fives(3, 4)) for each in (features, queries, out)]
    attend(*Tables(weights).first(values[..., :64], keys, values), *cells, memory)

    def directions(vectors):
        vectors = vectors.reshape(-1, HEADS, KEY).astype(float)
        return vectors / np.linalg.norm(vectors, axis=2, keepdims=True)

    logits = np.einsum("qhk,chk->hqc", directions(queries.inner(memory)), directions(keys)) * np.exp(3)
    logits += weights["place_bias"]
    shares = np.exp(logits) / np.exp(logits).sum(2, keepdims=True)
    found = shares @ (values.reshape(64, HEADS, 64).transpose(1, 0, 2) / UNIT + weights["places"])
    found += (shares * logits).sum(2, keepdims=True) / np.exp(3) * weights["strength"]
    expected = features.inner(memory) / UNIT + found.sum(0).reshape(3, 4, 64)
    np.testing.assert_allclose(out.inner(memory) / UNIT, expected, atol=0.03)
