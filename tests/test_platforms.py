"""What Windows, and a service with no home, give the package. Windows's answers are stood in for."""

import errno
import ntpath
import os
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from command_line import run, run_process
from media import encode

from streamdiar.audio import microphone
from streamdiar.cli import devices, main
from streamdiar.files import name_of, safe_name
from streamdiar.server import sockets


@pytest.mark.parametrize(("file", "status"), [(None, 141), ("what?.rttm", 1)])
def test_an_invalid_argument_on_windows_is_a_closed_pipe_unless_it_names_a_file(file, status):
    error = OSError(errno.EINVAL, "Invalid argument", file)
    with mock.patch.object(main.sys, "platform", "win32"), mock.patch.object(devices, "run", side_effect=error):
        assert run("devices").status == status


def test_a_refused_connection_on_windows_keeps_the_systems_words():
    with mock.patch.object(sockets.sys, "platform", "win32"):
        assert sockets.socket_cause(ConnectionRefusedError(errno.EINVAL, "It was refused")) == "It was refused"


def test_a_microphone_that_several_sound_systems_list_is_found_by_name(monkeypatch):
    listed = [
        {"name": name, "hostapi": host_api, "default_samplerate": 48_000, "max_input_channels": 1}
        for host_api in range(3)
        for name in ("Webcam", "Headset (USB)")
    ]
    sounddevice = mock.MagicMock(query_devices=lambda: listed, default=SimpleNamespace(device=(0, 0)))
    monkeypatch.setattr(microphone, "_sounddevice", lambda: sounddevice)
    with microphone.open_microphone("headset"):
        assert sounddevice.InputStream.call_args.kwargs["device"] == 1


def test_a_cache_folder_that_cannot_exist_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    env = os.environ | {"HF_ASSETS_CACHE": str(tmp_path / "file" / "assets")}
    result = run_process("stream", "-", "--activity", "energy", env=env)
    assert (result.status, result.err) == (0, "")


@pytest.mark.parametrize("command", ["stream", "diarize"])
def test_wildcards_that_the_shell_left_are_expanded(command, tmp_path):
    for name in ("talk [1] a.wav", "talk [1] b.wav", "talk 1 c.wav"):
        encode(tmp_path / name, np.zeros(1600))
    assert run(command, tmp_path / "talk [1]*.wa?", "--method", "bic", "--out", tmp_path).status == 0
    assert sorted(path.stem for path in tmp_path.glob("*.rttm")) == ["talk [1] a", "talk [1] b"]
    run(command, tmp_path / "*.mp3", "--method", "bic").failed_with("*.mp3")


@pytest.mark.parametrize("name", ["NUL", "com1", "nul.x", "Aux ", "COM¹", "a:b", "../a", "a\\b", "?", "%3A", "a\nb"])
def test_any_name_has_a_stem_that_windows_allows_and_that_gives_it_back(name):
    file = f"{safe_name(name)}.wav"
    assert not ntpath.isreserved(file) and ntpath.basename(file) == file and not file.startswith(".")
    assert name_of(safe_name(name)) == name


def test_stems_that_people_chose_are_names_as_they_stand():
    for name in ("Ana María", "Bo Jr.", "100% Cy", "Null"):
        assert safe_name(name) == name_of(name) == name
    assert name_of("Ana%20B") == "Ana%20B"
