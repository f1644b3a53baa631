"""What a release wrote opens in every later one. These files are never made again: a new format gets new ones.

Each was saved in the synthetic demo, with its samples rounded to ten bits so that the files stay small.
"""

import lzma
import shutil
import subprocess
import sys
import tarfile
from io import BytesIO

import numpy as np
import pytest
import soundfile
from helpers import RATE, ROOT, cut, final_pieces, main_label, talk_time

from streamdiar import Attribution, Diarizer, Settings, join_turns
from streamdiar.online.checkpoint import IncompatibleCheckpoint, model_of

RELEASE_0_1_0 = "ba1888f"
SAVED_AT = 17.5
LATER_LINES = (18.3, 20.1), (20.5, 25.1), (25.5, 31.2), (31.8, 36.8)


def stored(name):
    return lzma.decompress((ROOT / "tests" / "data" / f"{name}.checkpoint.xz").read_bytes())


@pytest.fixture(scope="module")
def audio(demo):
    return np.round(demo[0] * 512) / 512


@pytest.fixture
def ana(audio, tmp_path):
    soundfile.write(tmp_path / "Ana.wav", cut(audio, 31.779, 36.83), RATE)
    return tmp_path


def later_labels(diarizer, audio, final_until):
    """Who says each of the next four lines, after a check that no time is lost or told twice."""
    assert diarizer.seconds == SAVED_AT and diarizer.speaker_at(8) == Attribution("speaker2", is_final=True)
    diarizer.fall_back(False)
    updates = [diarizer.push(cut(audio, SAVED_AT, 37)), diarizer.finish()]
    turns = join_turns(final_pieces(updates))
    assert updates[-1].final_until == 37 and turns[0].start >= final_until
    assert talk_time(turns, 16.8, 17.7) == pytest.approx({"speaker3": 0.9})
    return [main_label(turns, *line) for line in LATER_LINES]


@pytest.mark.parametrize(("name", "final_until"), [("energy", 16.78), ("ivector", 16.02), ("fallback", 16.26)])
def test_format_1_goes_on_with_the_same_clock_and_labels(audio, name, final_until):
    diarizer = Diarizer.restore(stored(f"format-1-{name}"))
    assert later_labels(diarizer, audio, final_until) == ["speaker1", "speaker3", "speaker2", "speaker1"]


def test_format_1_keeps_its_named_voices(audio, ana):
    diarizer = Diarizer.restore(stored("format-1-named"), Settings(voices=ana))
    assert later_labels(diarizer, audio, 16.26) == ["Ana", "speaker3", "speaker2", "Ana"]


def test_format_1_is_refused_without_a_voice_that_it_had_named(ana):
    (ana / "Ana.wav").rename(ana / "Bo.wav")
    with pytest.raises(IncompatibleCheckpoint, match="other named voices"):
        Diarizer.restore(stored("format-1-named"), Settings(voices=ana))


def test_format_1_of_bic_knows_its_speakers_again(demo):
    diarizer = Diarizer.restore((ROOT / "tests" / "data" / "format-1.checkpoint").read_bytes())  # after 12 s
    assert diarizer.speaker_at(3) == Attribution("speaker1", is_final=True)
    updates = [diarizer.push(cut(demo[0], 12, 40)), diarizer.finish()]
    turns = final_pieces(updates)
    assert updates[-1].final_until == 40 and turns[0].start > 11
    assert [main_label(turns, *span) for span in ((26, 31), (32, 36))] == ["speaker2", "speaker1"]


def test_format_1_knows_a_speaker_who_was_still_in_the_window(demo):
    diarizer = Diarizer.restore(stored("format-1-default"))  # after 4 s
    assert diarizer.speaker_at(1.5) == Attribution("speaker1", is_final=True)
    turns = final_pieces([diarizer.push(cut(demo[0], 4, 40)), diarizer.finish()])
    assert turns[0].start > 2
    assert [main_label(turns, *span) for span in ((6, 10), (32, 36))] == ["speaker2", "speaker1"]


def test_format_1_names_its_model_and_is_refused_by_another():
    assert model_of(stored("format-1-default")) == "builtin"
    with pytest.raises(IncompatibleCheckpoint, match="model builtin"):
        Diarizer.restore(stored("format-1-default"), Settings(model="ivector"))


@pytest.mark.parametrize("name", ["default", "energy", "fallback"])
def test_a_migrated_stream_resumes_exactly_and_never_asks_for_audio_from_before_it(audio, name):
    unbroken = Diarizer.restore(stored(f"format-1-{name}"))
    offsets = [unbroken.received]
    for seconds in (0, 3, 12):
        unbroken.push(audio[unbroken.received :][: seconds * RATE])
        resumed = Diarizer.restore(unbroken.save(audio=False))
        offsets.append(resumed.received)
        rest = audio[unbroken.received :][: 2 * RATE]
        assert resumed.push(np.concatenate([audio[resumed.received : unbroken.received], rest])) == unbroken.push(rest)
    assert offsets == sorted(offsets) and offsets[-1] > offsets[0]


def test_format_1_of_campplus_goes_on_with_the_same_clock_and_labels(audio, shared, tmp_path):
    """Release 0.1.0 writes it here, because what that model computes may not be committed."""
    archive = shutil.which("git") and subprocess.run(["git", "archive", RELEASE_0_1_0], cwd=ROOT, capture_output=True)
    if not archive or archive.returncode:
        pytest.skip("needs release 0.1.0, which is not in this checkout's history")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as release:
        release.extractall(tmp_path)
    np.save(tmp_path / "audio.npy", cut(audio, 0, SAVED_AT))
    model = shared / "models" / "campplus.onnx"
    script = (
        "import sys, numpy, streamdiar; stream = streamdiar.Diarizer(model=sys.argv[1]); "
        "stream.push(numpy.load('audio.npy')); sys.stdout.buffer.write(stream.save())"
    )
    saved = subprocess.run([sys.executable, "-c", script, model], cwd=tmp_path, capture_output=True, check=True).stdout
    assert saved.startswith(b"streamdiar\1\0")
    diarizer = Diarizer.restore(saved, Settings(model=model))
    assert later_labels(diarizer, audio, 16.26) == ["speaker1", "speaker3", "speaker2", "speaker1"]
