import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from command_line import outcome, run, run_process, started, wait_until
from scipy.signal import correlate
from sound_server import null_sink

from streamdiar import StreamdiarError, Turn
from streamdiar.audio import microphone
from streamdiar.audio.microphone import Capture, Device
from streamdiar.frontend.segmenter import SEGMENTATION
from streamdiar.results.rttm import read_rttm
from streamdiar.results.scoring import score

RATE, BLOCK = 1000, 50
PLAYED_SECONDS = 18  # one turn of each of the demo's voices


def arrive(capture, index, overflow=False):
    times = SimpleNamespace(inputBufferAdcTime=100 + index * BLOCK / RATE, currentTime=0)
    capture.receive(np.ones((BLOCK, 1), np.float32), BLOCK, times, SimpleNamespace(input_overflow=overflow))


def test_an_overflow_is_reported_and_becomes_silence_of_its_length():
    capture = Capture(RATE)
    arrive(capture, 0)
    arrive(capture, 31, overflow=True)
    capture.stop()
    with pytest.warns(UserWarning, match="overflow at 0.1 s: 1.50 s"):
        heard = np.concatenate(list(capture.chunks()))
    assert heard.ravel().tolist() == [1] * BLOCK + [0] * 30 * BLOCK + [1] * BLOCK


def test_a_stalled_engine_costs_bounded_memory_and_keeps_the_clock(monkeypatch):
    monkeypatch.setattr(microphone, "BACKLOG_SECONDS", 1)
    capture = Capture(RATE)
    for index in range(100):
        arrive(capture, index)
    assert capture.backlog() == 1
    chunks = capture.chunks()
    first = next(chunks)
    arrive(capture, 100)
    capture.stop()
    with pytest.warns(UserWarning, match="4.00 s of audio lost"):
        assert len(first) + sum(map(len, chunks)) == 101 * BLOCK


def test_stopping_delivers_the_backlog_and_nothing_after_it():
    capture = Capture(RATE)
    for index in range(6):
        if index == 3:
            capture.stop()
        arrive(capture, index)
    assert sum(map(len, capture.chunks())) == 3 * BLOCK


def test_a_device_that_falls_silent_is_an_error(monkeypatch):
    monkeypatch.setattr(microphone, "SILENT_DEVICE_SECONDS", 0.01)
    with pytest.raises(StreamdiarError, match="unplugged"):
        next(Capture(RATE).chunks())


@pytest.mark.parametrize(
    ("source", "cause"),
    [("mic:7", "no microphone matches '7'"), ("mic:usb", "more than one"), ("mic", "no microphone is the default")],
)
def test_an_unknown_device_points_to_the_list(source, cause, monkeypatch):
    devices = [Device(index, f"USB {index}", 48_000, 1, False) for index in range(2)]
    monkeypatch.setattr(microphone, "list_microphones", lambda: devices)
    run("stream", source, "--activity", "energy").failed_with(cause, "streamdiar devices")


@pytest.mark.parametrize("arguments", [["devices"], ["stream", "--activity", "energy"]])
def test_only_a_microphone_needs_portaudio_and_its_absence_gives_the_install_command(arguments, tmp_path, monkeypatch):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")  # as the real one does
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "sounddevice", raising=False)
    run(*arguments).failed_with("apt install libportaudio2")
    assert run("stream", "-", "--activity", "energy", stdin=bytes(3200)).status == 0


def test_a_recording_played_to_a_real_portaudio_device_gives_its_speakers(program, demo, tmp_path):
    samples, reference = demo[0][: PLAYED_SECONDS * 16_000], demo[1][:3]
    soundfile.write(tmp_path / "played.wav", samples, 16_000)
    with null_sink(program("pulseaudio")) as env:
        assert ", default)" in run_process("devices", env=env).out
        options = "--out", tmp_path, "--save-audio", "--activity-model", SEGMENTATION.fetch()
        with started("stream", *options, env=env) as process:
            wait_until(lambda: (tmp_path / "mic.flac").exists() or process.poll() is not None)
            subprocess.run([program("paplay"), tmp_path / "played.wav"], env=env, check=True, timeout=60)
            process.send_signal(signal.SIGINT)
            result = outcome(process)
    assert result.status == 0, result.err

    heard, rate = soundfile.read(tmp_path / "mic.flac", always_2d=True)
    heard = heard[np.arange(len(heard) * 16_000 // rate) * rate // 16_000, 0]
    delay = (correlate(heard, samples).argmax() - len(samples) + 1) / 16_000
    found = [Turn(t.start - delay, t.end - delay, t.speaker) for t in read_rttm(tmp_path / "mic.rttm")["mic"]]
    errors = score(reference, found, collar=0.25)
    assert len({turn.speaker for turn in found}) == 3
    assert errors.der < 0.25
