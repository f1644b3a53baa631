"""`stream --server` and the example clients, against a real server."""

import json
import subprocess
import sys
from functools import partial

import pytest
import soundfile
from command_line import PATIENCE_SECONDS, run
from helpers import RATE, ROOT
from serving import Server, free_port, two_speakers, usual_server


@pytest.fixture(scope="module")
def talk(demo):
    return two_speakers(demo)


@pytest.fixture(scope="module")
def recording(talk, tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "talk.wav"
    soundfile.write(path, talk[0], RATE)
    return path


def test_stream_with_a_server_prints_what_a_local_run_does(recording):
    local = run("stream", recording)
    assert run("stream", recording, "--server", usual_server().url) == local and local.out.count("SPEAKER") > 2


def test_the_servers_settings_hold_unless_the_user_gives_others(recording):
    with Server("--method", "bic", "--latency", 1) as server:
        remote = partial(run, "stream", recording, "--server", server.url)
        local = partial(run, "stream", recording, "--method", "bic")
        assert remote() == local("--latency", 1) != local("--latency", 2) == remote("--latency", 2)
        remote("--method", "vbhmm").failed_with("method must be bic")


def test_a_streams_json_names_the_model_here_and_on_a_server(recording):
    for where in ([], ["--server", usual_server().url]):
        assert json.loads(run("stream", recording, "--format", "json", *where).out)["model"] == "builtin"


def test_stream_with_a_server_takes_standard_input(talk):
    result = run(
        "stream", "-", "--server", usual_server().url, "--max-speakers", 1, stdin=talk[0][: 3 * RATE].tobytes()
    )
    assert (result.status, {line.split()[7] for line in result.out.splitlines()}) == (0, {"speaker1"})


def test_stream_says_what_is_wrong_with_its_server(recording):
    run("stream", recording, "--server", f"ws://127.0.0.1:{free_port()}").failed_with("cannot reach")
    run("stream", recording, "--server", "localhost:7007").failed_with("ws://HOST:PORT")
    run("stream", recording, "--server", usual_server().url, "--model", "campplus").failed_with("--model", "serve")


def lines(pieces):
    return "".join(f"{turn.start:.2f} {turn.end:.2f} {turn.speaker}\n" for turn in pieces)


def test_the_python_example_prints_the_turns(talk, recording):
    command = [sys.executable, ROOT / "clients" / "remote.py", recording, usual_server().url]
    assert subprocess.check_output(command, text=True, timeout=PATIENCE_SECONDS) == lines(talk[1])


def test_the_captions_example_puts_each_speakers_words_on_their_line(recording, tiny_whisper):
    command = [sys.executable, ROOT / "clients" / "captions.py", recording, "--whisper", tiny_whisper]
    lines = subprocess.check_output(command, text=True, timeout=PATIENCE_SECONDS).strip().splitlines()
    assert [line.partition(":")[0] for line in lines] == ["speaker1", "speaker2"]
    assert "morning" in lines[0] and "path" in lines[1]


def test_the_javascript_example_prints_the_turns(talk, program):
    command = [program("node"), ROOT / "clients" / "pipe.mjs", usual_server().url]
    printed = subprocess.check_output(command, input=talk[0].tobytes(), timeout=PATIENCE_SECONDS)
    assert printed.decode() == lines(talk[1])
