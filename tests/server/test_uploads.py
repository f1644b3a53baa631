"""Files that the page sends to be decoded."""

import json
import os
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import psutil
import pytest
import soundfile
from command_line import PATIENCE_SECONDS, wait_until
from helpers import DEMO_AUDIO, RATE, cut
from media import encode
from serving import END, TOKEN, Server, as_int16, finals, read_all
from test_fuzz import damaged_texts
from websockets import InvalidStatus

from streamdiar.server.protocol import ServerError
from streamdiar.server.uploads import DECODE_PATH, MOST_BYTES, MOST_UPLOADS, parse_query

QUICK = "--method", "bic", "--activity", "energy"
MORE = '{"type": "more"}'


@pytest.fixture(scope="module")
def spool(tmp_path_factory):
    return tmp_path_factory.mktemp("spool")


@pytest.fixture(scope="module")
def server(spool):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(spool))
        server = Server(*QUICK)
    with server:
        yield server


@contextmanager
def announced(server, size, name="talk"):
    """The socket, and the server's first message."""
    with server.connect(urlencode({"name": name, "bytes": size}), DECODE_PATH) as socket:
        yield socket, json.loads(socket.recv(PATIENCE_SECONDS))


@contextmanager
def uploaded(server, data, name="talk"):
    """The socket, and the server's answer to the whole file."""
    with announced(server, len(data), name) as (socket, _):
        socket.send(data)
        yield socket, json.loads(socket.recv(PATIENCE_SECONDS))


def decoders(server):
    return [child for child in server.workers if "streamdiar.server.decoder" in child.cmdline()]


def held_files(server, spool):
    links = [os.path.realpath(link) for link in Path(f"/proc/{server.process.pid}/fd").iterdir()]
    return [link for link in links if link.startswith(str(spool))]


def test_a_file_comes_back_as_its_samples(server, demo, tmp_path):
    soundfile.write(tmp_path / "talk.wav", speech := cut(demo[0], 0, 7.25), RATE, "FLOAT")
    samples = []
    with uploaded(server, (tmp_path / "talk.wav").read_bytes()) as (socket, answer):
        assert answer == {"type": "ready", "seconds": 7.25}
        while isinstance(piece := socket.send(MORE) or socket.recv(PATIENCE_SECONDS), bytes):
            samples.append(np.frombuffer(piece, "<f4", int.from_bytes(piece[:4], "little"), 4))
    np.testing.assert_allclose(np.concatenate(samples), speech, atol=1e-4)  # the intake removes any offset


@pytest.mark.skipif(not psutil.LINUX, reason="reads /proc")
def test_a_file_is_decoded_behind_live_streams_and_nothing_is_left_when_its_page_goes(server, spool, demo):
    with uploaded(server, DEMO_AUDIO.read_bytes()):
        (decoder,) = decoders(server)
        assert decoder.nice() > psutil.Process(server.process.pid).nice()
        assert len(held_files(server, spool)) == 1 and not [path for path in spool.iterdir() if path.is_file()]
        messages, _ = server.exchange("", as_int16(cut(demo[0], 0, 4)).tobytes(), END)
        assert finals(messages)
    wait_until(lambda: not decoder.is_running() and not held_files(server, spool))


@pytest.mark.parametrize(
    ("name", "playlist"),
    [
        ("list.ffconcat", "ffconcat version 1.0\nfile {relative}\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nfile:{path}\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_leads_to_no_file_on_the_server(name, playlist, demo, tmp_path, monkeypatch):
    path = encode(tmp_path / "private.mp3", cut(demo[0], 0, 3))
    monkeypatch.chdir(tmp_path)
    data = playlist.format(path=path, relative=path.name).encode()
    with Server(*QUICK) as server, uploaded(server, data, name) as (_, answer):
        assert answer["code"] == "bad_audio" and name in answer["message"]


def test_files_past_the_limits_are_refused_before_a_byte_is_sent(server):
    with announced(server, MOST_BYTES + 1) as (_, answer):
        assert answer["code"] == "too_large" and "streamdiar diarize" in answer["message"]
    for sizes in ([MOST_BYTES - 5], [10] * MOST_UPLOADS):
        with ExitStack() as stack:
            answers = [stack.enter_context(announced(server, size))[1] for size in (*sizes, 10)]
        assert [answer.get("code") for answer in answers] == [*[None] * len(sizes), "busy"]


@pytest.mark.parametrize("frame", [bytes(11), b"", MORE, "{", "[" * 100_000], ids=lambda frame: repr(frame[:12]))
def test_a_frame_that_is_not_the_rest_of_the_file_is_refused(server, frame):
    with announced(server, 10) as (socket, _):
        socket.send(frame)
        assert [message["code"] for message in read_all(socket)] == ["bad_message"]


def test_an_upload_needs_the_token():
    with Server(*QUICK, token=TOKEN) as server, pytest.raises(InvalidStatus, match="401"):
        server.connect("bytes=1", DECODE_PATH).__enter__()


def test_a_damaged_query_is_refused_or_gives_a_name_for_a_command_line_and_a_size():
    outcomes = set()
    for query in damaged_texts("name=talk%20one.mp3&bytes=1024"):
        try:
            name, size = parse_query(query)
        except ServerError as error:
            outcomes.add(error.code)
        else:
            outcomes.add("used")
            assert name.isprintable() and 0 <= size <= MOST_BYTES
    assert outcomes >= {"used", "bad_option"}
