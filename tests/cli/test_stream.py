import io
import os
import signal
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr
from command_line import labelled_until, outcome, posix_only, run, run_process, started, wait_until
from helpers import RATE

from streamdiar.audio.sources import open_file

SECONDS = 9
STREAM = "stream", "--activity", "energy"


@pytest.fixture(autouse=True)
def speech(demo, tmp_path, monkeypatch):
    """The start of the demo, which ends inside a turn. It is also talk.wav in the working folder."""
    monkeypatch.chdir(tmp_path)
    samples = (demo[0][: SECONDS * RATE].clip(-1, 1) * 32767).astype("<i2")
    soundfile.write("talk.wav", samples, RATE)
    return samples


def written(path):
    return Path(path).read_text() if Path(path).exists() else ""


def decoded(path):
    with open_file(Path(path)) as source:
        return np.concatenate(list(source.chunks))


def test_the_demo_finds_its_three_speakers_with_the_default_settings():
    result = run("stream", "--demo")
    assert result.status == 0
    assert len({line.split()[7] for line in result.out.splitlines()}) == 3


@pytest.mark.parametrize(
    ("encoding", "kind", "scale"), [("s16le", "<i2", 1), ("s32le", "<i4", 2**16), ("f32le", "<f4", 2**-15)]
)
def test_pcm_on_standard_input_is_labelled_as_far_as_the_file_is(encoding, kind, scale, speech):
    piped = run(*STREAM, "-", "--encoding", encoding, stdin=(speech * float(scale)).astype(kind).tobytes())
    assert labelled_until(piped.out) > SECONDS - 0.5
    assert turn_ends(piped.out) == turn_ends(run(*STREAM, "talk.wav").out)


def turn_ends(rttm):
    """Without the cuts inside long turns, which depend on the size of the chunks."""
    edges = set()
    for row in map(str.split, rttm.splitlines()):
        edges ^= {(row[7], float(row[3])), (row[7], round(float(row[3]) + float(row[4]), 3))}
    return edges


def test_pcm_at_another_rate_in_stereo_keeps_its_times(speech):
    stereo = soxr.resample(speech, RATE, 44_100).repeat(2)
    result = run(*STREAM, "-", "--rate", 44_100, "--channels", 2, stdin=stereo.tobytes())
    assert labelled_until(result.out) == pytest.approx(SECONDS, abs=0.5)


def test_pcm_that_ends_inside_a_sample_is_reported():
    assert "--encoding" in run(*STREAM, "-", stdin=bytes(3)).err


def test_a_wav_file_on_standard_input_is_refused_with_what_to_send(speech):
    soundfile.write(file := io.BytesIO(), speech, RATE, format="WAV")
    run(*STREAM, "-", stdin=file.getvalue()).failed_with("(WAV), but must be raw s16le")


def test_several_files_are_separate_streams(speech):
    soundfile.write("other.flac", speech[6 * RATE :], RATE)
    result = run(*STREAM, "other.flac", "talk.wav", "--out", "out")
    assert (result.status, result.out, result.err) == (0, "", "")
    assert written("out/talk.rttm") == run(*STREAM, "talk.wav").out != ""
    assert written("out/other.rttm").startswith("SPEAKER other 1 ")


def test_files_with_one_stem_do_not_overwrite_each_other():
    soundfile.write("talk.flac", np.zeros(RATE), RATE)
    assert "talk-flac" in run(*STREAM, "talk.wav", "talk.flac", "--out", "out").err
    assert written("out/talk-wav.rttm")
    assert Path("out/talk-flac.rttm").read_text() == ""


def test_a_live_stream_never_overwrites_an_earlier_one(speech):
    for pcm in (speech.tobytes(), b""):
        run(*STREAM, "-", "--out", "out", stdin=pcm)
    assert written("out/stdin.rttm")
    assert Path("out/stdin-2.rttm").exists()


@posix_only
@pytest.mark.parametrize("name", ["a:b.wav", "take %d.wav", "réunion 会議.wav"])
def test_an_odd_name_is_only_a_name(name):
    soundfile.write(name, np.zeros(RATE), RATE)
    assert len(decoded(name)) == RATE


def test_a_tag_that_is_not_utf8_does_no_harm():
    with soundfile.SoundFile("tagged.wav", "w", RATE, 1) as file:
        file.title = "cafe"
        file.write(np.zeros(RATE))
    Path("tagged.wav").write_bytes(Path("tagged.wav").read_bytes().replace(b"cafe", b"caf\xe9"))
    assert len(decoded("tagged.wav")) == RATE


def test_damage_inside_a_file_is_reported_and_later_times_hold(speech):
    with av.open("talk.m4a", "w") as container:
        stream = container.add_stream("aac", RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(speech[None], "s16", "mono")
        frame.rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    data = bytearray(Path("talk.m4a").read_bytes())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    Path("damaged.m4a").write_bytes(data)
    with pytest.warns(UserWarning, match="damaged at"):
        assert len(decoded("damaged.m4a")) == len(decoded("talk.m4a"))


@posix_only
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_results_reach_the_disk_as_they_come_and_a_signal_keeps_them(ending, speech):
    with started(*STREAM, "-", "--out", "out", "--save-audio", "--latency", 3) as process:
        process.stdin.write(speech.tobytes())
        process.stdin.flush()
        wait_until(lambda: labelled_until(written("out/stdin.rttm")) > 3)
        before = written("out/stdin.rttm")
        process.send_signal(getattr(signal, ending))
        process.wait(60)  # with the pipe still open, so that only the signal can end it
        result = outcome(process)
    assert written("out/stdin.rttm").startswith(before)
    saved = decoded("out/stdin.flac")[:, 0]
    np.testing.assert_array_equal(saved * 2**15, speech[: len(saved)])
    assert len(saved) > 3 * RATE
    if ending != "SIGKILL":
        assert (result.status, result.err) == (0, "")
        assert labelled_until(written("out/stdin.rttm")) == pytest.approx(len(saved) / RATE, abs=0.6)


@posix_only
def test_ctrl_c_in_a_file_says_so_and_skips_the_rest():
    with started(*STREAM, "--demo", "talk.wav", "--realtime", "--latency", 0.5, "--out", "out") as process:
        wait_until(Path("out/demo.rttm").exists)
        process.send_signal(signal.SIGINT)
        result = outcome(process)
    result.failed_with("interrupted")
    assert result.status == 130
    assert not Path("out/talk.rttm").exists()


@posix_only
def test_a_closed_pipe_ends_the_stream_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        result = run_process(*STREAM, "talk.wav", stdout=pipe)
    assert (result.status, result.err) == (141, "")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_one_line():
    with open("/dev/full", "wb") as full:
        run_process(*STREAM, "talk.wav", stdout=full).failed_with("No space left")


def test_nan_is_located_and_what_came_before_it_stays(speech):
    samples = speech / 2**15
    samples[5 * RATE] = np.nan
    soundfile.write("nan.wav", samples, RATE, "FLOAT")
    run(*STREAM, "nan.wav", "--out", "out").failed_with("nan.wav", "5.00 s is NaN")
    assert labelled_until(written("out/nan.rttm")) == pytest.approx(5, abs=0.3)


def test_a_bad_file_leaves_no_rttm_and_does_not_stop_the_others():
    run(*STREAM, "gone.wav", "talk.wav", "--out", "out").failed_with("gone.wav")
    assert sorted(os.listdir("out")) == [".streamdiar", "talk.rttm"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gone.wav", "gone.wav: No such file"),
        ("gone\x1b[2J.wav", "gone\\x1b[2J.wav"),
        ("notes.wav", "notes.wav: it is not audio"),
        ("empty.mp3", "cannot read empty.mp3"),
        ("slow.wav", "slow.wav: the sample rate"),
        (".", "cannot read ."),
        ("-", "raw s16le samples"),
        ("- --rate 0", "sample rate"),
        ("- --channels 0", "--channels"),
        ("- --channels 9 --save-audio --out out", "--channels must be from 1 to 8"),
        ("talk.wav --latency 0", "latency"),
        ("talk.wav --latency nan", "latency"),
        ("talk.wav --latency soon", "--latency"),
        ("talk.wav --speakers 0", "speakers"),
        ("talk.wav --speakers 3 --max-speakers 2", "cannot exceed"),
        ("talk.wav --model gone.onnx", "gone.onnx"),
        ("talk.wav --model notes.wav", "notes.wav"),
        ("talk.wav --activity neural --activity-model gone.onnx", "gone.onnx"),
        ("talk.wav --out notes.wav", "is a file"),
        ("talk.wav --save-audio", "--save-audio needs"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(arguments, cause):
    Path("notes.wav").write_text("not audio\n" * 100)
    Path("empty.mp3").touch()
    soundfile.write("slow.wav", np.zeros(1000), 1000)
    result = run(*STREAM, *arguments.split(), stdin=Path("talk.wav").read_bytes())
    result.failed_with(cause)
    assert result.out == ""


def test_help_imports_nothing_heavy():
    result = run_process("stream", "--help", command=[sys.executable, "-X", "importtime", "-m", "streamdiar"])
    assert "--latency" in result.out
    imported = {line.split()[-1] for line in result.err.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "onnxruntime", "rich", "av", "sounddevice"}


def test_overload_and_recovery_are_each_said_once_on_standard_error(monkeypatch):
    decisions = iter([False] * 20 + [True] * 30)
    monkeypatch.setattr("streamdiar.cli.stream.Governor.decide", lambda *_: next(decisions, False))
    monkeypatch.setattr("streamdiar.cli.stream.paced", lambda source: source)
    overloaded, recovered = run(*STREAM, "talk.wav", "--realtime").err.splitlines()
    assert overloaded.startswith("streamdiar: talk at 0:0") and "BIC stands in" in overloaded
    assert recovered.endswith("the full engine is back")
