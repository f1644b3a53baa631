"""Saving a stream, and refusing what is not a saved stream."""

import json
import shutil
import zlib
from dataclasses import make_dataclass

import numpy as np
import pytest
import soxr
from helpers import RATE, ROOT, cut

from streamdiar import Diarizer, Settings, StreamdiarError
from streamdiar.online import checkpoint
from streamdiar.online.checkpoint import PREFIX, IncompatibleCheckpoint, fork


def rest_of(diarizer, samples):
    return [diarizer.push(samples), diarizer.finish()]


@pytest.fixture(scope="module")
def midway(demo):
    diarizer = Diarizer()
    diarizer.push(cut(demo[0], 0, 14.3))
    return diarizer


@pytest.mark.parametrize(
    "settings", [{}, {"method": "bic"}, {"model": "ivector"}, {"activity": "energy", "latency": 0.5}], ids=str
)
def test_a_restored_stream_goes_on_exactly(demo, settings):
    diarizer = Diarizer(**settings)
    diarizer.push(cut(demo[0], 0, 14.3))
    restored = Diarizer.restore(diarizer.save())
    assert restored.save() == diarizer.save()
    assert restored.speaker_at(3) == diarizer.speaker_at(3)
    updates = rest_of(restored, cut(demo[0], 14.3, 20))
    assert updates == rest_of(diarizer, cut(demo[0], 14.3, 20)) and updates[0].final


def test_a_stream_restored_at_every_turn_of_a_fallback_goes_on_exactly(demo, midway):
    unbroken, broken, states = fork(midway), fork(midway), []
    for second in range(14, 26):
        chunk, updates = cut(demo[0], second + 0.3, second + 1.3), []
        broken = Diarizer.restore(broken.save())
        for diarizer in (unbroken, broken):
            if second in (15, 22):
                diarizer.fall_back(second == 15)
            updates.append(diarizer.push(chunk))
        assert updates[0] == updates[1]
        states.append(updates[0].fallback)
    assert not states[0] and states[4] and not states[-1]
    assert broken.finish() == unbroken.finish()


@pytest.mark.parametrize("seconds", [0, 0.01, 2.5])
def test_stereo_at_44100_hz_can_be_saved_at_any_time(demo, seconds):
    mono = soxr.resample(cut(demo[0], 0, 4), RATE, 44_100)
    before, after = np.split(np.stack([mono, -mono / 2], 1), [round(seconds * 44_100)])
    diarizer = Diarizer(44_100)
    diarizer.push(before)
    assert rest_of(Diarizer.restore(diarizer.save()), after) == rest_of(diarizer, after)


def test_a_finished_stream_stays_finished(midway):
    diarizer = fork(midway)
    diarizer.finish()
    with pytest.raises(StreamdiarError, match="has finished"):
        Diarizer.restore(diarizer.save()).push(np.zeros(1))


def test_another_model_or_setting_is_refused_by_name(midway):
    with pytest.raises(IncompatibleCheckpoint, match=r"model builtin \w+, and this is ivector"):
        Diarizer.restore(midway.save(), Settings(model="ivector"))
    with pytest.raises(IncompatibleCheckpoint, match="max_speakers None, not 2"):
        Diarizer.restore(midway.save(), Settings(max_speakers=2))


def test_a_checkpoint_opens_no_model_file_by_itself(tmp_path):
    for suffix in (".onnx", ".json"):
        shutil.copy(
            ROOT / "streamdiar" / "speakers" / "network" / "weights" / f"builtin{suffix}", tmp_path / f"mine{suffix}"
        )
    data = Diarizer(model=tmp_path / "mine.onnx").save()
    assert tmp_path.name.encode() not in data
    with pytest.raises(IncompatibleCheckpoint, match="pass its settings"):
        Diarizer.restore(data)
    assert Diarizer.restore(data, Settings()).settings.model == "builtin"  # the same weights


def test_another_format_is_refused_by_its_version(midway, monkeypatch):
    data = midway.save()
    monkeypatch.setattr(checkpoint, "VERSION", checkpoint.VERSION + 1)
    with pytest.raises(IncompatibleCheckpoint, match="has format"):
        Diarizer.restore(data)


def test_a_state_with_other_fields_is_refused_as_another_releases(midway):
    diarizer = fork(midway)
    diarizer.state.framer = make_dataclass("Framer", ["lead", "novelty"])(diarizer.state.framer.lead, 0)
    with pytest.raises(IncompatibleCheckpoint, match="another release"):
        Diarizer.restore(diarizer.save())


def test_cut_or_changed_bytes_are_refused(midway):
    data = midway.save()
    for damaged in (b"", data[:15], data[:-1], data + b"\0", data[:5000] + bytes([data[5000] ^ 1]) + data[5001:]):
        with pytest.raises(StreamdiarError, match="damaged"):
            Diarizer.restore(damaged)


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: setattr(state.intake, "received", 10**14),
        lambda state: setattr(state.intake, "block_samples", 0),
        lambda state: setattr(state.intake, "delivered", state.intake.delivered * 10**6),
        lambda state: setattr(state.intake, "held", [np.zeros((0, 10**7), np.float32)]),
        lambda state: setattr(state.framer, "lead", state.framer.lead[1:]),
        lambda state: setattr(state.framer, "lead", state.framer.lead.astype(float)),
        lambda state: state.full.front_end.votes.rows.fill(np.nan),
        lambda state: state.full.tracker.speaker.fill(10**9),
        lambda state: state.full.tracker.memory.speaker.fill(10**9),
        lambda state: setattr(state.full.tracker.memory, "weight", state.full.tracker.memory.weight[1:]),
        lambda state: setattr(state.full.tracker, "frames", 10**12),
        lambda state: state.full.handover.moments.fill(-1),
        lambda state: setattr(state, "final_until", float("inf")),
        lambda state: setattr(state, "recent", ["a turn"]),
    ],
)
def test_an_impossible_state_is_refused_though_its_checksum_is_right(midway, damage):
    diarizer = fork(midway)
    damage(diarizer.state)
    with pytest.raises(StreamdiarError, match="damaged: state"):
        Diarizer.restore(diarizer.save())


def unpacked(data):
    size = PREFIX.unpack_from(data)[2]
    return json.loads(data[PREFIX.size : PREFIX.size + size]), data[PREFIX.size + size :]


def places(node):
    """Every (container, key) in JSON, but for the later items of long lists."""
    for key in node if isinstance(node, dict) else range(min(len(node), 2)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def test_any_one_wrong_value_is_refused_or_harmless(demo):
    diarizer = Diarizer(method="bic")  # which is quick enough to try hundreds of times
    diarizer.push(cut(demo[0], 0, 14.3))
    header, arrays = unpacked(diarizer.save())
    refused = 0
    for node, key in list(places(header)):
        right = node[key]
        for node[key] in (None, "x", [], -(10**12), 10**12):  # noqa: B020
            text = json.dumps(header).encode()
            prefix = PREFIX.pack(checkpoint.MAGIC, checkpoint.VERSION, len(text), zlib.crc32(text + arrays))
            try:
                restored = Diarizer.restore(prefix + text + arrays, diarizer.settings)
            except StreamdiarError:
                refused += 1
            else:
                rest_of(restored, cut(demo[0], 14.3, 16))
        node[key] = right
    assert refused > 500
