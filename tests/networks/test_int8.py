import numpy as np

from streamdiar.networks import int8
from streamdiar.networks.builder import Builder
from streamdiar.networks.sessions import start_session

CHANNELS = 32


def test_no_two_neighbouring_products_overflow_the_16_bits_of_a_processor_without_vnni():
    weights = np.random.default_rng(0).normal(0.5, 1, (500, CHANNELS, 3, 1))
    rounded, scale = int8.round_weights(weights)
    assert 255 * np.abs(rounded[:, ::2].astype(int) + rounded[:, 1::2]).max() < 2**15
    assert np.abs(rounded.T * scale - weights.T).max() <= 0.501 * scale.max()


def test_a_normalised_rectified_and_projected_tensor_keeps_its_values():
    rng, graph = np.random.default_rng(0), Builder()
    values = rng.uniform(-1, 1, (50, CHANNELS)).astype(np.float32)
    (gain, shift), weights = rng.normal(0, 1, (2, CHANNELS)), rng.normal(0, 1, (8, CHANNELS))
    rectified = np.maximum(gain * values + shift, 0)
    name = graph.add("QuantizeLinear", "values", np.float32(1 / 127), np.uint8(int8.MIDDLE))
    source = int8.Bytes(np.full(CHANNELS, 1 / 127), int8.MIDDLE, values.mean(0), name)
    source = int8.rectify(graph, source, gain, shift, rectified.mean(0))
    output = int8.project(graph, source, int8.Layer(weights[..., None, None], np.ones(8), {}))
    [found] = start_session(graph.part(["values"], [output]), 1).run(None, {"values": values})
    expected = rectified @ weights.T + 1
    assert np.abs(found - expected).max() < 0.03 * expected.std()
