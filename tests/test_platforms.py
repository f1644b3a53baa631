"""What Windows, and a service with no home, give the package. Windows's answers are stood in for."""

import errno
import os
from types import SimpleNamespace
from unittest import mock

import pytest
from command_line import run, run_process

from streamdiar.audio import microphone
from streamdiar.cli import devices, main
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
