"""The protocol, spoken to a real server."""

import asyncio
import base64
import json
import re

import numpy as np
import pytest
import soundfile
import soxr
from command_line import PATIENCE_SECONDS, wait_until
from helpers import RATE, ROOT, cut, final_pieces, labels, stream
from serving import END, collect, finals, pieces, read_all, read_until, two_speakers, usual_server
from websockets import InvalidStatus

from streamdiar import join_turns
from streamdiar.results.rttm import read_rttm
from streamdiar.server import limits
from streamdiar.server.client import Client
from streamdiar.server.limits import KEPT_SECONDS
from streamdiar.server.protocol import CLOSE_CODES, HTTP_STATUSES


@pytest.fixture(scope="module")
def server():
    return usual_server()


@pytest.fixture(scope="module")
def talk(demo):
    return two_speakers(demo)


def test_four_clients_at_once_and_one_twice_in_turn_get_the_files_turns(server, talk):
    samples, expected = talk

    async def clients():
        sizes = (333, 3200, 40_001, 1 << 20)  # the odd ones split samples
        together = await asyncio.gather(*(collect(server.url, pieces(samples.tobytes(), size)) for size in sizes))
        return [*together, await collect(server.url, [samples.tobytes()])]

    assert [final_pieces(updates) for updates in asyncio.run(clients())] == [expected] * 5


def test_a_stream_is_ready_then_updates_and_checkpoints_then_a_summary(server, talk):
    samples, expected = talk
    messages, close_code = server.exchange("checkpoint_every=5&live=false", samples.tobytes(), END)
    assert re.fullmatch(r"ready (update )+(checkpoint (update )+)+summary", " ".join(m["type"] for m in messages))
    assert messages[0] == {"type": "ready", "offset": 0, "latency": 2.0, "model": "builtin"}
    talk_time = {name: sum(t.duration for t in expected if t.speaker == name) for name in labels(expected)}
    assert (messages[-1]["seconds"], messages[-1]["talk_time"], close_code) == (10, pytest.approx(talk_time), 1000)


def test_audio_keeps_its_order_among_fragmented_messages_and_pings(server, talk):
    samples, expected = talk
    with server.connect("live=false") as websocket:
        read_until(websocket, "ready")
        for number, frame in enumerate(pieces(samples.tobytes(), 641)):
            websocket.send([frame[:9], frame[9:]] if number % 7 == 3 else frame)
            if number % 11 == 5:
                websocket.ping()
        websocket.send(END)
        assert finals(read_all(websocket)) == expected


def test_final_until_advances_in_silence(server):
    messages, _ = server.exchange("latency=0.5&method=bic", bytes(4 * RATE), END)
    times = [message["final_until"] for message in messages if message["type"] == "update"]
    assert times == sorted(times) and len(set(times)) > 5 and times[-1] == 2 and not finals(messages)


def test_keep_alive_is_answered(server):
    with server.connect() as websocket:
        websocket.send('{"type": "keep_alive"}')
        assert read_until(websocket, "keep_alive") == {"type": "keep_alive"}


@pytest.mark.parametrize(
    ("encoding", "subtype"), [("mulaw", "ULAW"), ("alaw", "ALAW"), ("s32le", "PCM_32"), ("f32le", "FLOAT")]
)
def test_each_encoding_gives_the_turns_of_its_decoded_stereo_audio(server, demo, tmp_path, encoding, subtype):
    mono, path = soxr.resample(cut(demo[0], 4, 8), RATE, 8000), tmp_path / "raw"
    form = {"samplerate": 8000, "format": "RAW", "subtype": subtype, "endian": "LITTLE"}
    soundfile.write(path, np.stack([mono, mono / 2], 1), **form)
    expected = final_pieces(stream([soundfile.read(path, dtype="float32", channels=2, **form)[0]], 8000))
    query = f"sample_rate=8000&channels=2&encoding={encoding}&live=false"
    assert finals(server.exchange(query, *pieces(path.read_bytes(), 1001), END)[0]) == expected != []


def test_a_long_recording_is_read_no_faster_than_it_is_labelled(server):
    read = []

    def seconds_of_silence():
        for second in range(3 * KEPT_SECONDS):
            read.append(second)
            yield bytes(2 * RATE)

    async def leads():
        client = Client(server.url, live=False, method="bic", latency=2)
        return [len(read) - update.final_until async for update in client.stream(seconds_of_silence())]

    ahead = asyncio.run(leads())
    assert max(ahead) <= KEPT_SECONDS + 3 and ahead[-1] == 0 and len(read) == 3 * KEPT_SECONDS


def test_a_clients_settings_reach_the_engine(server, talk):
    for settings in ({"max_speakers": 1, "latency": 3}, {"method": "bic"}):
        updates = asyncio.run(collect(server.url, [talk[0].tobytes()], **settings))
        assert final_pieces(updates) == final_pieces(stream([talk[0]], **settings)) != talk[1]


def test_bad_input_gets_its_error_while_a_healthy_stream_goes_on(server, talk):
    samples, expected = talk
    with server.connect("live=false&checkpoint_every=1") as healthy:
        healthy.send(samples[:RATE].tobytes())
        first, saved = read_until(healthy, "update"), read_until(healthy, "checkpoint")
        state = base64.b64decode(saved["state"])
        flipped = base64.b64encode(state[:-9] + bytes([state[-9] ^ 1]) + state[-8:]).decode()
        cases = [
            ("latency=soon", [], "bad_option", "latency: Expected `float"),
            ("latency=nan", [], "bad_option", "latency must be"),
            ("model=/etc/passwd", [], "bad_option", "unknown field `model`"),
            ("method=pitch", [], "bad_option", "whole recording"),
            ("sample_rate=100", [], "bad_option", "sample rate"),
            ("sample_rate=48000&channels=9", [], "bad_option", "384000"),
            ("encoding=mp3", [], "bad_option", "mulaw"),
            ("max_speakers=1000000000", [], "bad_option", "<= 1000"),
            ("live=yes", [], "bad_option", "live: Expected `bool`"),
            ("live=true&live=false", [], "bad_option", "twice"),
            ("checkpoint_every=nan", [], "bad_option", "checkpoint_every"),
            ("", ["{"], "bad_message", "JSON"),
            ("", ["[" * 1000], "bad_message", "JSON"),
            ("", ['{"type": "dance"}'], "bad_message", "'dance'"),
            ("", [b"RI", b"FF" + bytes(4 * RATE)], "bad_audio", "(WAV), but must be raw s16le"),
            ("encoding=f32le", [b"\x1a\x45\xdf\xa3" + bytes(99), END], "bad_audio", "WebM"),
            ("encoding=f32le", [np.float32([0, np.nan]).tobytes(), END], "bad_audio", "NaN"),
            ("resume=true", [b"audio"], "bad_message", "checkpoint"),
            ("resume=true", [json.dumps(saved | {"state": flipped})], "bad_checkpoint", "checksum"),
            ("resume=true", [json.dumps(saved | {"state": 5})], "bad_checkpoint", "damaged: state"),
            ("resume=true", [json.dumps(saved | {"talk_time": {"a": "nan"}})], "bad_checkpoint", "damaged"),
            ("resume=true&encoding=f32le", [json.dumps(saved)], "incompatible_checkpoint", "encoding"),
            ("resume=true&latency=1", [json.dumps(saved)], "incompatible_checkpoint", "latency 2.0, not 1.0"),
            ("resume=true&sample_rate=8000", [json.dumps(saved)], "incompatible_checkpoint", "16000"),
        ]
        for query, frames, code, phrase in cases:
            (*_, error), close_code = server.exchange(query, *frames)
            assert (error["code"], error["retry"], close_code) == (code, False, CLOSE_CODES[code]), (query, error)
            assert phrase in error["message"]
        assert server.exchange("", bytes(limits.MESSAGE_BYTES + 1))[1] == CLOSE_CODES["too_large"]
        with pytest.raises(InvalidStatus) as refusal:
            server.connect(origin="https://elsewhere.example")
        response = refusal.value.response
        assert (response.status_code, json.loads(response.body)["code"]) == (403, "forbidden_origin")

        healthy.send(samples[RATE:].tobytes())
        healthy.send(END)
        assert finals([first, *read_all(healthy)]) == expected
    wait_until(lambda: server.metric('errors_total{code="too_large"}') == 1 and server.metric("streams") == 0)
    assert "Traceback" not in server.log


def test_audio_before_a_nan_keeps_its_labels(server, demo):
    good = cut(demo[0], 0, 3)
    messages, _ = server.exchange("encoding=f32le", good.tobytes() + np.full(RATE, np.nan, "<f4").tobytes())
    assert finals(messages)[-1].end > 2.8 and "3.00 s" in messages[-1]["message"]


def test_a_name_that_points_at_loopback_from_elsewhere_is_refused(server):
    status, body = server.get("/", Host="rebound.example:7007")
    assert (status, json.loads(body)["code"]) == (403, "forbidden_host")
    assert [server.get("/", Host=host)[0] for host in ("localhost:1", "[::1]:1", "127.0.0.1")] == [200] * 3


def test_only_the_pages_own_files_are_served(server):
    assert [server.get(path)[0] for path in ("/../settings.py", "/app.py", "/v2/stream")] == [404] * 3
    assert server.get("/healthz") == (200, "ok\n")


def test_diarts_protocol_gets_all_its_labels_as_rttm_without_saying_that_it_has_ended(server, demo, tmp_path):
    samples, path = cut(demo[0], 0, 9), tmp_path / "diart.rttm"
    expected = join_turns(final_pieces(stream([samples])))
    path.touch()
    with server.connect(path="/", origin=f"http://127.0.0.1:{server.port}") as websocket:
        for block in pieces(samples, RATE // 2):
            websocket.send(base64.b64encode(block.tobytes()).decode())
        while not (turns := read_rttm(path).get("stream")) or turns[-1].end < expected[-1].end - 1e-6:
            path.write_text(path.read_text() + websocket.recv(PATIENCE_SECONDS))
    rounded = (type(turn)(round(turn.start, 2), round(turn.end, 2), turn.speaker) for turn in turns)
    assert [(t.start, t.end, t.speaker) for t in join_turns(rounded)] == [(t.start, t.end, t.speaker) for t in expected]


def test_every_error_code_is_documented_with_its_number():
    manual = (ROOT / "docs" / "protocol.md").read_text()
    for code, number in (CLOSE_CODES | HTTP_STATUSES).items():
        assert re.search(rf"^\| `{code}` \| (HTTP )?{number} \|", manual, re.MULTILINE), code
