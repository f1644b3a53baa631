"""What a release wrote opens in every later one. The files here are never made again: a new format gets new ones."""

import json
import lzma

from helpers import ROOT, cut, final_pieces, main_label

from streamdiar import Attribution, Diarization, Diarizer, Turn

CHECKPOINT_1 = ROOT / "tests" / "data" / "format-1.checkpoint"  # the bic method, after 12 s of the synthetic demo
FULL_CHECKPOINT_1 = ROOT / "tests" / "data" / "format-1-default.checkpoint.xz"  # the defaults, after 4 s of it


def test_a_checkpoint_of_format_1_opens_and_knows_its_speakers_again(demo):
    diarizer = Diarizer.restore(CHECKPOINT_1.read_bytes())
    assert diarizer.speaker_at(3) == Attribution("speaker1", is_final=True)
    updates = [diarizer.push(cut(demo[0], 12, 40)), diarizer.finish()]
    turns = final_pieces(updates)
    assert updates[-1].final_until == 40 and turns[0].start > 11
    assert [main_label(turns, *span) for span in ((26, 31), (32, 36))] == ["speaker2", "speaker1"]


def test_a_checkpoint_of_format_1_with_the_default_engine_opens_and_knows_its_speaker_again(demo):
    diarizer = Diarizer.restore(lzma.decompress(FULL_CHECKPOINT_1.read_bytes()))
    assert diarizer.speaker_at(1.5) == Attribution("speaker1", is_final=True)
    turns = final_pieces([diarizer.push(cut(demo[0], 4, 40)), diarizer.finish()])
    assert turns[0].start > 2
    assert [main_label(turns, *span) for span in ((6, 10), (32, 36))] == ["speaker2", "speaker1"]


def test_a_json_result_has_the_shape_of_version_1():
    result = Diarization((Turn(0.5, 2.0004, "Ana", 0.98765), Turn(1.5, 4, "speaker1", 0.5)), 4.25, "talk")
    turns = [
        {"start": 0.5, "end": 2.0, "speaker": "Ana", "confidence": 0.988},
        {"start": 1.5, "end": 4, "speaker": "speaker1", "confidence": 0.5},
    ]
    assert json.loads(result.render("json")) == {
        "recording": "talk",
        "duration": 4.25,
        "speakers": ["Ana", "speaker1"],
        "talk_time": {"Ana": 1.5, "speaker1": 2.5},
        "turns": turns,
    }
    assert json.loads(result.render("jsonl")) == {
        "recording": "talk",
        "final": turns,
        "pending": [],
        "final_until": 4.25,
        "aliases": [],
        "changes": [],
        "fallback": False,
    }
