"""Named voices, enrolled from the demo's first lines and recognised in the rest."""

import pickle
import shutil

import numpy as np
import pytest
import soundfile
from helpers import RATE, cut, final_pieces, labels, live_turns, main_label, stream

from streamdiar import Diarizer, StreamdiarError, Turn, diarize
from streamdiar.inference.decisions import make_turns
from streamdiar.speakers.voices import VoiceFolder

ENGINES = [live_turns, lambda samples, **settings: diarize(samples, RATE, **settings)]


@pytest.fixture
def enroll(demo, tmp_path):
    def save(name, line):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / name, cut(demo[0], demo[1][line].start, demo[1][line].end), RATE)

    return save


@pytest.mark.parametrize("engine", ENGINES, ids=["live", "offline"])
def test_enrolled_people_are_named_and_a_stranger_is_not(demo, enroll, tmp_path, engine):
    enroll("Ana María.wav", 0)
    enroll("John/monday.flac", 1)
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    start = demo[1][4].start
    turns = engine(cut(demo[0], start, 60), voices=tmp_path)
    cori, john, ana = (main_label(turns, line.start - start, line.end - start) for line in demo[1][4:7])
    assert (cori, john, ana) == ("speaker1", "John", "Ana María")


@pytest.mark.parametrize("engine", ENGINES, ids=["live", "offline"])
def test_an_enrolled_person_who_is_absent_gets_no_turns(demo, enroll, tmp_path, engine):
    enroll("Ana.wav", 0)
    assert labels(engine(cut(demo[0], demo[1][1].start, demo[1][2].end), voices=tmp_path)) == {"speaker1", "speaker2"}


def test_renaming_a_saved_clip_names_its_speaker_from_then_on(demo, enroll, tmp_path):
    enroll("speaker2.wav", 0)
    line = cut(demo[0], demo[1][6].start, demo[1][6].end)
    assert labels(final_pieces(stream([line], voices=tmp_path))) == {"speaker1"}
    (tmp_path / "speaker2.wav").rename(tmp_path / "Ana.wav")
    assert main_label(live_turns(line, voices=tmp_path), 0, 10) == "Ana"


@pytest.mark.parametrize("engine", ENGINES, ids=["live", "offline"])
def test_voices_may_be_a_mapping_to_paths_and_samples(demo, enroll, tmp_path, engine):
    enroll("clip.wav", 0)
    voices = {"Ana": tmp_path / "clip.wav", "John": (cut(demo[0], 6.4, 12.2), RATE)}
    turns = engine(cut(demo[0], 25, 37), voices=voices)
    assert (main_label(turns, 1, 6), main_label(turns, 7, 12)) == ("John", "Ana")


@pytest.mark.parametrize(
    ("voices", "cause"),
    [
        ({"Ana": np.zeros(9)}, r"must be a path or \(samples, rate\), not ndarray"),
        ({"Ana": (np.zeros(RATE), RATE)}, "the clip of Ana has 0.0 s of clear speech"),
        ({"Ana": "nowhere.wav"}, "cannot read nowhere.wav"),
        ({"speaker2": "clip.wav"}, "cannot be called speaker2"),
        ({"Ana\nBo": "clip.wav"}, "a name must be one line"),
        (["Ana.wav"], "a folder, or a mapping"),
    ],
)
def test_a_wrong_mapping_of_voices_is_refused_with_its_cause(voices, cause):
    with pytest.raises(StreamdiarError, match=cause):
        Diarizer(voices=voices)


def test_a_scanned_folder_is_not_read_again_for_each_stream(demo, enroll, tmp_path):
    enroll("team/Ana.wav", 0)
    folder = VoiceFolder.scan(tmp_path / "team")
    Diarizer(voices=folder)
    shutil.rmtree(folder)
    assert main_label(live_turns(cut(demo[0], 31.5, 37), voices=pickle.loads(pickle.dumps(folder))), 0, 6) == "Ana"


def test_a_given_count_of_people_is_not_lowered_by_a_shared_name(demo, enroll, tmp_path):
    enroll("Ana.wav", 0)
    alone = np.concatenate([cut(demo[0], line.start, line.end) for line in demo[1] if line.speaker == "ljspeech"] * 2)
    assert sorted(diarize(alone, RATE, voices=tmp_path, speakers=2).speakers) == ["Ana", "speaker1"]


def test_two_labels_with_one_name_make_one_turn():
    frames = np.array([[0, 1, 2], [2, 3, 4]])
    turns = make_turns(np.ones((2, 3), bool), frames, np.arange(2), np.ones(2), lambda _: "Ana")
    assert turns == (Turn(0, 0.05, "Ana"),)


def test_a_clip_with_too_little_speech_is_refused_by_name(demo, tmp_path):
    soundfile.write(tmp_path / "Bo.wav", np.pad(cut(demo[0], 1, 1.8), RATE), RATE)
    with pytest.raises(StreamdiarError, match=r"Bo\.wav has .* of clear speech"):
        Diarizer(voices=tmp_path)


def test_a_missing_folder_of_voices_is_an_error(tmp_path):
    with pytest.raises(StreamdiarError, match="there is no folder"):
        Diarizer(voices=tmp_path / "typo")
