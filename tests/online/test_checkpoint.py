"""What a checkpoint weighs, which streams may take it, and refusing what is not one."""

import json
import shutil
import zlib

import msgspec
import numpy as np
import pytest
import soundfile
from helpers import RATE, cut, main_label

from streamdiar import Diarizer, Settings, StreamdiarError
from streamdiar.online import checkpoint
from streamdiar.online.checkpoint import PREFIX, IncompatibleCheckpoint, model_of
from streamdiar.online.schema import Array
from streamdiar.speakers import catalogue


@pytest.fixture(scope="module")
def saved(demo):
    diarizer = Diarizer()
    diarizer.push(cut(demo[0], 0, 9.3))
    return diarizer.save()


@pytest.fixture
def weights(tmp_path):
    """A copy of the shipped weights and their calibration."""
    return shutil.copytree(catalogue.WEIGHTS, tmp_path / "weights")


def retune(path):
    calibration = json.loads(path.read_text())
    path.write_text(json.dumps(calibration | {"noise_seconds": 1.1 * calibration["noise_seconds"]}))


def test_a_checkpoint_with_a_full_memory_is_under_200_kb_on_the_wire(demo, shared):
    diarizer = Diarizer(model=shared / "models" / "campplus.onnx")
    diarizer.push(cut(demo[0], 0, 16))
    memory, random = diarizer._stream.engine.tracker.memory, np.random.default_rng(0)
    while len(memory) < diarizer.settings.memory:  # with noise, which packs worse than speech would
        memory.add(random.uniform(1, 2), random.normal(0, 0.1, memory.moment.shape[1]), random.uniform(1, 3), 0, 0)
    diarizer.push(cut(demo[0], 16, 17))
    assert len(memory) == diarizer.settings.memory and len(diarizer.save(audio=False)) * 4 / 3 < 200_000


def test_another_model_or_setting_is_refused_by_name(saved):
    with pytest.raises(IncompatibleCheckpoint, match=r"model builtin \w+, and this is ivector"):
        Diarizer.restore(saved, Settings(model="ivector"))
    with pytest.raises(IncompatibleCheckpoint, match="max_speakers None, not 2"):
        Diarizer.restore(saved, Settings(max_speakers=2))
    with pytest.raises(IncompatibleCheckpoint, match="latency 1.0, not 2.0"):
        Diarizer.restore(Diarizer(latency=1).save(), Settings())
    with pytest.raises(IncompatibleCheckpoint, match="encoding s16le, not mulaw"):
        Diarizer.restore(saved, encoding="mulaw")


def test_auto_takes_the_checkpoints_model():
    data = Diarizer(model="ivector").save()
    assert model_of(data) == Diarizer.restore(data, Settings(model="auto")).settings.model == "ivector"


def test_a_checkpoint_opens_no_model_file_by_itself(weights):
    data = Diarizer(model=weights / "builtin.onnx").save()
    assert weights.name.encode() not in data
    with pytest.raises(IncompatibleCheckpoint, match="pass its settings"):
        Diarizer.restore(data)
    assert Diarizer.restore(data, Settings()).settings.model == "builtin"  # the same weights


def test_the_same_weights_with_another_calibration_are_another_model(saved, weights):
    retune(weights / "builtin.json")
    with pytest.raises(IncompatibleCheckpoint, match="another calibration"):
        Diarizer.restore(saved, Settings(model=weights / "builtin.onnx"))


def test_a_release_that_retunes_the_shipped_calibration_takes_earlier_checkpoints(saved, weights, monkeypatch):
    retune(weights / "builtin.json")
    monkeypatch.setattr(catalogue, "WEIGHTS", weights)
    assert Diarizer.restore(saved, Settings(model=weights / "builtin.onnx")).seconds == 9.3


def test_other_named_voices_are_refused(demo, saved, tmp_path):
    for folder, name, start in (("ours", "Ana", 0), ("copy", "Ana", 0), ("name", "Bo", 0), ("clip", "Ana", 6.3)):
        (tmp_path / folder).mkdir()
        soundfile.write(tmp_path / folder / f"{name}.wav", cut(demo[0], start, start + 3), RATE)
    data = Diarizer(voices=tmp_path / "ours").save()
    assert b"Ana" not in data and Diarizer.restore(data, Settings(voices=tmp_path / "copy")).enrolled == ()
    for voices in (tmp_path / "name", tmp_path / "clip", None):
        with pytest.raises(IncompatibleCheckpoint, match="made with (other )?named voices"):
            Diarizer.restore(data, Settings(voices=voices))
    with pytest.raises(IncompatibleCheckpoint, match="made without named voices"):
        Diarizer.restore(saved, Settings(voices=tmp_path / "ours"))


def test_a_mapping_of_voices_travels_in_the_checkpoint(demo):
    settings = Settings(voices={"Ana": (cut(demo[0], 0, 6), RATE)})
    data = Diarizer.restore(Diarizer(settings=settings).save()).save()
    for diarizer in (Diarizer.restore(data), Diarizer.restore(data, settings)):
        assert main_label(diarizer.push(cut(demo[0], 31.5, 37)).final, 0, 4) == "Ana"
    with pytest.raises(IncompatibleCheckpoint, match="other named voices"):
        Diarizer.restore(data, Settings(voices={"Ana": (cut(demo[0], 6.3, 9), RATE)}))


def test_a_later_format_is_refused_by_its_number(saved):
    with pytest.raises(IncompatibleCheckpoint, match="has format 3"):
        Diarizer.restore(PREFIX.pack(checkpoint.MAGIC, 3, 0) + saved[PREFIX.size :])


def test_cut_or_changed_bytes_are_refused(saved):
    for damaged in (b"", saved[:15], saved[:-1], saved + b"\0", saved[:5000] + bytes([saved[5000] ^ 1]) + saved[5001:]):
        with pytest.raises(StreamdiarError, match="damaged"):
            Diarizer.restore(damaged)


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: setattr(state.audio, "received", 10**14),
        lambda state: setattr(state.audio, "delivered", state.audio.delivered * 10**6),
        lambda state: setattr(state.audio, "until", 10**9),
        lambda state: setattr(state.audio, "for_bic", [False] * 10_000),
        lambda state: setattr(state.audio.blocks, "shape", (10**6, 10**6)),
        lambda state: setattr(state.audio, "held", Array.of(np.zeros((0, 10**7), np.float32))),
        lambda state: state.audio.carry.update({"framer.lead": Array.of(np.full(240, np.nan, np.float32))}),
        lambda state: setattr(state.tracker.window[0], "speaker", 10**9),
        lambda state: setattr(state.tracker.memory.pieces[0], "speaker", 60_000),
        lambda state: state.tracker.memory.pieces.pop(),
        lambda state: setattr(state, "final_frames", 10**12),
        lambda state: setattr(state, "tracker", None),
        lambda state: setattr(state.handover, "moments", Array.of(-state.handover.moments.read())),
        lambda state: setattr(state.timeline, "final_until", float("inf")),
        lambda state: setattr(state.timeline, "recent", ["a turn"]),
        lambda state: setattr(state.timeline, "final", [(2, 1, "speaker1", 0.5)]),
        lambda state: setattr(state.timeline, "final", [(1, 2, "speaker1", 7)]),
    ],
)
def test_an_impossible_state_is_refused_though_its_checksum_is_right(saved, damage):
    state = checkpoint.unpack(saved)
    damage(state)
    with pytest.raises(StreamdiarError, match="damaged"):
        Diarizer.restore(checkpoint.pack(state))


def places(node):
    """Every (container, key), but for the later items of long containers."""
    for key in list(node)[:16] if isinstance(node, dict) else range(min(len(node), 3)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def test_any_one_wrong_value_is_refused_or_harmless(demo):
    diarizer = Diarizer(method="bic")  # which is quick enough to try hundreds of times
    diarizer.push(cut(demo[0], 0, 4.3))
    state, outcomes = msgspec.msgpack.decode(diarizer.save()[PREFIX.size :]), []
    for node, key in list(places(state)):
        right = node[key]
        for node[key] in (None, "x", [], 0, 10**12):  # noqa: B020
            body = msgspec.msgpack.encode(state)
            try:
                restored = Diarizer.restore(PREFIX.pack(checkpoint.MAGIC, 2, zlib.crc32(body)) + body)
            except StreamdiarError as error:
                outcomes.append(len(str(error).splitlines()))
            else:
                outcomes.append(0)
                restored.push(cut(demo[0], 4.3, 5))
                restored.finish()
        node[key] = right
    assert set(outcomes) == {0, 1} and sum(outcomes) > 500
