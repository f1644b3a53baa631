"""`--model auto` and `streamdiar models`. The mock hub serves the builtin network as CAM++, pinned to its checksum."""

import hashlib
import json
import os
import socket
import sys
import time

import onnx
import pytest
import soundfile
from command_line import run_process
from helpers import RATE, cut
from mock_hub import environment, mock_hub

from streamdiar.frontend.segmenter import SEGMENTATION
from streamdiar.speakers.catalogue import CAMPPLUS, SHIPPED

REPINNED = """import copy, sys
from streamdiar.speakers import catalogue
catalogue.CAMPPLUS = copy.replace(catalogue.CAMPPLUS, sha256=sys.argv.pop(1))
"""
COMMAND = "from streamdiar.cli.main import main; sys.exit(main())"
TWO_STREAMS = """from streamdiar import Diarizer
print(*(Diarizer(activity="energy").settings.model for _ in range(2)))"""


@pytest.fixture
def hub():
    marker = onnx.ModelProto(doc_string="stand-in").SerializeToString()  # for a checksum of its own
    files = {
        CAMPPLUS: SHIPPED["builtin"].read_bytes() + marker,
        SEGMENTATION: SEGMENTATION.fetch().read_bytes(),
    }
    with mock_hub(files) as server:
        yield server


@pytest.fixture
def run(hub, tmp_path):
    def run(*arguments, code=COMMAND, port=hub.server_port, **options):
        command = [sys.executable, "-c", REPINNED + code, hashlib.sha256(hub.files[CAMPPLUS]).hexdigest()]
        hub.requests.clear()
        env = environment(tmp_path, port) | {"STREAMDIAR_MODEL": ""}
        return run_process(*arguments, command=command, env=env, **options)

    return run


def fell_back(result, cause):
    assert result.status == 0 and result.err.count("\n") == 1, result.err
    return "using the builtin model" in result.err and cause in result.err


def test_campplus_is_downloaded_once_and_used_without_a_word(hub, run):
    first = run(code=TWO_STREAMS)
    assert (first.out, first.err) == ("campplus campplus\n", "")
    assert [method for method, *_ in hub.requests].count("GET") == 1
    assert (run(code=TWO_STREAMS).out, hub.requests) == (first.out, [])


def test_a_terminal_is_shown_the_downloads_progress(run):
    termios = pytest.importorskip("termios")
    screen, terminal = os.openpty()
    with open(screen, "rb", 0) as shown, open(terminal, "wb") as errors:
        termios.tcsetwinsize(terminal, (24, 120))
        assert run("stream", "-", "--activity", "energy", stderr=errors).status == 0
        os.set_blocking(screen, False)
        assert b"100%" in shown.read()


def test_a_refusal_falls_back_in_one_line_and_is_remembered_for_an_hour(hub, run, tmp_path):
    hub.status = 403
    assert fell_back(run("stream", "-", "--activity", "energy"), "403") and len(hub.requests) == 1
    hub.status = 200
    assert (run(code=TWO_STREAMS).out, hub.requests) == ("builtin builtin\n", [])
    [note] = tmp_path.rglob("failure-*")
    os.utime(note, (time.time() - 3601,) * 2)
    assert run(code=TWO_STREAMS).out == "campplus campplus\n"


def test_naming_campplus_tries_despite_a_recent_failure_and_its_success_ends_the_fallback(hub, run):
    hub.status = 403
    assert run(code=TWO_STREAMS).out == "builtin builtin\n"
    run("stream", "-", "--activity", "energy", "--model", "campplus").failed_with("403", "--model builtin")
    hub.status = 200
    assert run("stream", "-", "--activity", "energy", "--model", "campplus").status == 0
    assert run(code=TWO_STREAMS).out == "campplus campplus\n"


def test_a_hub_that_never_answers_is_given_three_seconds(run):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        assert fell_back(run("stream", "-", "--activity", "energy", port=mute.getsockname()[1]), "no answer in 3 s")


def test_a_download_that_cannot_be_used_falls_back(hub, run):
    hub.files[CAMPPLUS] = hub.files[SEGMENTATION]
    assert fell_back(run("stream", "-", "--activity", "energy"), "is not a speaker network")


def test_a_method_without_a_speaker_model_leaves_the_hub_alone(hub, run):
    assert (run("stream", "-", "--method", "bic").status, hub.requests) == (0, [])


def test_a_batch_decides_once_for_all_its_workers(hub, run, demo, tmp_path):
    hub.status, paths = 403, [tmp_path / f"{name}.wav" for name in "ab"]
    for path in paths:
        soundfile.write(path, cut(demo[0], 0, 3), RATE)
    batch = run("diarize", *paths, "--jobs", 2, "--activity", "energy", "--out", tmp_path, "--format", "json")
    assert (batch.status, batch.err.count("using the builtin model"), len(hub.requests)) == (0, 1, 1)
    assert [json.loads(path.with_suffix(".json").read_text())["model"] for path in paths] == ["builtin"] * 2


def test_models_are_listed_without_the_hub_and_once_downloaded_need_none(hub, run):
    assert (run("models").out.count("not downloaded"), hub.requests) == (2, [])
    fetched = run("models", "--download")
    assert (fetched.status, fetched.out.count(" MB "), fetched.err) == (0, 4, "")
    assert (run("stream", "-").err, hub.requests) == ("", [])


def test_one_failed_download_fails_the_command_but_not_the_other_download(hub, run):
    del hub.files[SEGMENTATION]
    result = run("models", "--download")
    result.failed_with("404", SEGMENTATION.name)
    assert result.out.count("not downloaded") == 1
