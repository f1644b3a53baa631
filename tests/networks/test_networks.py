import json
from dataclasses import replace

import numpy as np
import pytest
from original_networks import pooled_in_pieces, whole_network

from streamdiar import StreamdiarError
from streamdiar.frontend import segmenter
from streamdiar.frontend.features import log_mel
from streamdiar.speakers.catalogue import WEIGHTS, load_speaker_model


def test_summed_segment_statistics_give_the_builtin_networks_embedding(demo):
    features = log_mel(demo[0][16_000:64_000])[:240]
    expected = whole_network(WEIGHTS / "builtin.onnx", features)
    np.testing.assert_allclose(pooled_in_pieces(load_speaker_model("builtin", 1), features), expected, atol=1e-3)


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
