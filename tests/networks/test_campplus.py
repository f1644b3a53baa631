"""CAM++ in 8 bits, against the original graph, on real speech that its calibration never heard."""

import numpy as np
import onnx
import pytest
from helpers import RATE, cut
from original_networks import pooled_in_pieces, whole_network

from benchmarks.speech import read_samples
from streamdiar.frontend.features import log_mel
from streamdiar.networks import cache, speaker_graph
from streamdiar.speakers.catalogue import load_speaker_model
from streamdiar.speakers.network.model import network_parts


@pytest.fixture
def path(shared):
    return shared / "models" / "campplus.onnx"


def agreement(network, path, samples, frames):
    features = log_mel(samples)[:frames]
    kaldi = np.maximum(features, np.log(np.finfo(np.float32).eps))
    expected, found = whole_network(path, kaldi - kaldi.mean(0)), pooled_in_pieces(network, features)
    return found @ expected / np.linalg.norm(found) / np.linalg.norm(expected)


def is_in_8_bits(path):
    return b"QLinearConv" in network_parts(path)["trunk"].tobytes()


@pytest.mark.parametrize(("name", "frames"), [("ami_dev00", 100), ("SNG0696", 200), ("akthc", 340)])
def test_its_embeddings_are_the_originals(shared, path, name, frames):
    samples = read_samples(shared / "eval" / "real" / f"{name}.flac")[12 * RATE :][: 4 * RATE]
    assert is_in_8_bits(path)
    assert agreement(load_speaker_model(str(path), 1), path, samples, frames) > 0.97


def test_the_names_in_the_graph_do_not_matter(path, tmp_path, monkeypatch):
    network, numbers = onnx.load(path), {"": ""}
    graph, expected = network.graph, network_parts(path)["trunk"]
    for value in (*graph.input, *graph.output, *graph.initializer, *graph.value_info, *graph.node):
        value.name = numbers.setdefault(value.name, str(len(numbers)))
    for names in (names for node in graph.node for names in (node.input, node.output)):
        names[:] = [numbers.setdefault(name, str(len(numbers))) for name in names]
    onnx.save(network, tmp_path / "numbered.onnx")
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path)
    assert is_in_8_bits(tmp_path / "numbered.onnx")
    assert len(network_parts(tmp_path / "numbered.onnx")["trunk"]) == len(expected)


def test_where_8_bits_disagree_the_float_graph_stays_and_is_the_same_model(demo, path, tmp_path, monkeypatch):
    cheap = load_speaker_model(str(path), 1)
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path)
    monkeypatch.setattr(speaker_graph, "LEAST_INT8_COSINE", 1)
    exact = load_speaker_model(str(path), 1)
    assert not is_in_8_bits(path)
    assert (exact.fingerprint, exact.tuning) == (cheap.fingerprint, cheap.tuning)
    assert agreement(exact, path, cut(demo[0], 1, 6), 140) > 0.9999  # its masks are for spans of 200 frames
