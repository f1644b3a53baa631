"""The commands among other people's files, odd consoles and folders that cannot be written."""

import os
import shutil
import sys
from unittest import mock

import pytest
from command_line import run, run_process
from helpers import RATE, ROOT
from media import encode

from streamdiar import Diarization, Turn
from streamdiar.cli.main import main

WHISPER = ROOT / "tests" / "data" / "demo.whisper-tiny.json"
WINDOWS_PIPE = os.environ | {"PYTHONIOENCODING": "cp1252"}


@pytest.fixture
def talk(demo, tmp_path):
    return encode(tmp_path / "talk.wav", demo[0][: 3 * RATE])


def test_help_and_tables_are_utf8_whatever_the_code_page(tmp_path):
    assert "ΔM" in run_process("stream", "--help", env=WINDOWS_PIPE).out
    path = tmp_path / "a.rttm"
    Diarization((Turn(0, 1, "Ana"),), 1, "Łódź").save(path)
    assert "Łódź" in run_process("score", path, path, env=WINDOWS_PIPE).out


def test_a_command_started_without_standard_streams_writes_its_files(talk, tmp_path):
    with mock.patch.multiple(sys, stdin=None, stdout=None, stderr=None):
        assert main(["stream", str(talk), "--method", "bic", "--out", str(tmp_path)]) == 0
    assert "speaker1" in (tmp_path / "talk.rttm").read_text()


def test_messages_stay_out_of_the_results_when_standard_error_is_closed(capsys):
    with mock.patch.object(sys, "stderr", None):
        assert main(["score", "missing.rttm", "missing.rttm"]) == 1
    assert capsys.readouterr().out == ""


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, in which not even root can write")
@pytest.mark.parametrize(
    "command",
    [
        ("stream", "-", "--format", "html", "--out"),
        ("stream", "-", "--save-voices"),
        ("diarize", "unread.wav", "--out"),
        ("label", WHISPER, "--audio", "unread.wav", "--out"),
    ],
)
def test_an_unwritable_folder_is_refused_before_any_audio_is_read(command):
    run(*command, "/proc", stdin=b"RIFF").failed_with("cannot write in /proc")


def test_voices_that_were_saved_but_not_renamed_give_a_warning(talk, tmp_path):
    (tmp_path / "team").mkdir()
    clip = shutil.copy(talk, tmp_path / "team" / "speaker1.wav")
    assert "nobody will be named" in run("diarize", talk, "--voices", tmp_path / "team").err
    os.rename(clip, tmp_path / "team" / "Ana.wav")
    assert run("diarize", talk, "--voices", tmp_path / "team").err == ""
