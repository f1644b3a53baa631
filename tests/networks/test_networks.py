import json
from collections import Counter
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest

from streamdiar import StreamdiarError
from streamdiar.frontend import segmenter
from streamdiar.frontend.features import log_mel
from streamdiar.networks import speaker_graph
from streamdiar.speakers.catalogue import WEIGHTS, load_speaker_model


def whole_network(path, inputs):
    network = onnx.load(path)
    for attribute in (attribute for node in network.graph.node for attribute in node.attribute):
        if attribute.name == "count_include_pad":  # onnxruntime 1.20 pads a short last span, and torch does not
            attribute.i = 0
    session = onnxruntime.InferenceSession(network.SerializeToString())
    return session.run(None, {session.get_inputs()[0].name: inputs[None]})[0][0]


def pooled_in_pieces(network, features):
    pieces = network.frame_outputs(features).reshape(10, -1, network.channels)
    return network.embed(network.statistics(pieces, np.ones(pieces.shape[:2], np.float32)).sum(0))


def test_summed_segment_statistics_give_the_builtin_networks_embedding(demo):
    features = log_mel(demo[0][16_000:64_000])[:240]
    expected = whole_network(WEIGHTS / "builtin.onnx", features)
    np.testing.assert_allclose(pooled_in_pieces(load_speaker_model("builtin", 1), features), expected, atol=1e-3)


@pytest.mark.parametrize("frames", [140, 200, 340, 420])  # its masks are for spans of 200
def test_summed_segment_statistics_give_campplus_embedding(demo, shared, frames):
    path, features = shared / "models" / "campplus.onnx", log_mel(demo[0][16_000:96_000])[:frames]
    kaldi = np.maximum(features, np.log(np.finfo(np.float32).eps))
    expected = whole_network(path, kaldi - kaldi.mean(0))
    found = pooled_in_pieces(load_speaker_model(str(path), 1), features)
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)  # it pools the unbiased deviation


def test_campplus_makes_every_mask_once_for_a_span(shared):
    parts = speaker_graph.derive(shared / "models" / "campplus.onnx", np.zeros((100, 80), np.float32))
    kinds = Counter(node.op_type for node in onnx.load_from_string(parts["trunk"].tobytes()).graph.node)
    assert (kinds["Sigmoid"], kinds["AveragePool"], kinds["Expand"]) == (52, 0, 0)


def test_the_rebuilt_segmenter_agrees_with_the_downloaded_one(demo):
    path = segmenter.SEGMENTATION.fetch()
    samples = demo[0][48_000 : 48_000 + segmenter.FILTER_HISTORY + 76_800]
    rebuilt = segmenter.Segmenter(path, 1)
    found, _ = rebuilt.classify(samples, rebuilt.filter(samples), 100)
    expected = np.exp(whole_network(path, samples[None]))
    assert len(set(expected.argmax(1))) >= 3  # silence and two voices
    assert np.abs(found - expected).mean() < 0.01


def test_a_pass_that_goes_on_agrees_with_the_whole_window_and_keeps_its_voices(demo):
    network = segmenter.Segmenter(segmenter.SEGMENTATION.fetch(), 1)
    samples = demo[0][48_000 : 48_000 + segmenter.FILTER_HISTORY + 76_800]
    rows = network.filter(samples)
    whole, context = network.classify(samples, rows, 100)

    def error(context, first):
        found = network.go_on(context, [part[first * segmenter.OUTPUT_ROWS :] for part in rows], 50)
        return np.abs(found - whole[first:]).mean()

    without_its_past = error(replace(context, states=0 * context.states), 100)
    assert max(error(context, first) for first in (100, 150, 200)) < without_its_past / 2 < 0.01


def test_a_json_file_beside_a_model_overrides_its_calibration(tmp_path):
    (tmp_path / "own.onnx").write_bytes((WEIGHTS / "builtin.onnx").read_bytes())
    (tmp_path / "own.json").write_text(json.dumps({"opening_cost": 12.5, "variance_floor": 1e-4}))
    assert load_speaker_model(str(tmp_path / "own.onnx"), 1).opening_cost == 12.5
    (tmp_path / "own.json").write_text('{"opening_cost": "high"}')
    with pytest.raises(StreamdiarError, match="Expected `float`, got `str`.*opening_cost"):
        load_speaker_model(str(tmp_path / "own.onnx"), 1)


def test_a_copy_of_a_named_model_is_that_model_until_its_calibration_is_changed(tmp_path):
    copy, builtin = tmp_path / "own.onnx", load_speaker_model("builtin", 1)
    copy.write_bytes((WEIGHTS / "builtin.onnx").read_bytes())
    same = load_speaker_model(str(copy), 1)
    assert (same.likelihood, same.fingerprint, same.tuning) == (builtin.likelihood, builtin.fingerprint, "")
    (tmp_path / "own.json").write_text('{"opening_cost": 12.5}')
    assert load_speaker_model(str(copy), 1).tuning


def test_a_network_of_another_kind_is_refused_by_name():
    with pytest.raises(StreamdiarError, match="is not a speaker network"):
        load_speaker_model(str(segmenter.SEGMENTATION.fetch()), 1)
    with pytest.raises(StreamdiarError, match="not the ONNX export of segmentation-3.0"):
        segmenter.Segmenter(WEIGHTS / "builtin.onnx", 1)
