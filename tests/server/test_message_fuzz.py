"""Seeded damage to all that a client sends. Each is refused in one line, or leaves a stream that can finish."""

import base64
import json
from copy import replace

import pytest
from helpers import RATE, cut
from serving import as_int16
from test_fuzz import check_each, damaged_structures, damaged_texts

from streamdiar.server import messages
from streamdiar.server.options import Offer
from streamdiar.server.protocol import parse_message
from streamdiar.server.streams import Stream

QUERY = "sample_rate=8000&channels=2&encoding=mulaw&latency=1&speakers=2&method=bic&live=false&checkpoint_every=5"
BIC = Offer({"method": "bic"})


def test_damaged_options_are_refused_or_open_a_stream():
    def use(query):
        assert json.loads(Stream(BIC.request(query)).open(None).messages[0])["type"] == "ready"

    check_each(damaged_texts(QUERY), use)


@pytest.mark.parametrize("kind", ["keep_alive", "rename", "enroll", "skip"])
def test_a_damaged_message_is_refused_or_answered_and_its_stream_can_be_saved_and_finished(demo, kind):
    speech = as_int16(cut(demo[0], 0.5, 3)).tobytes()
    fields = {
        "keep_alive": {"n": [1]},
        "rename": {"label": "speaker1", "name": "Ana"},
        "enroll": {"name": "Ana", "sample_rate": RATE, "channels": 1, "encoding": "s16le", "audio": "AAAA"},
        "skip": {"seconds": 1.5},
    }
    good = {"type": kind, **fields[kind]}
    texts = [*map(json.dumps, damaged_structures(good, 100)), *damaged_texts(json.dumps(good), 100), "[" * 100_000]
    request = Offer({"model": "builtin", "activity": "energy"}).request("")
    (begun := Stream(request)).open(None)
    begun.feed(speech)

    def use(text):
        call = parse_message(text.replace("AAAA", base64.b64encode(speech).decode()))
        if not isinstance(call, messages.KeepAlive | messages.End):
            stream = replace(begun, talk_time={})
            stream.diarizer = begun.diarizer.fork()
            assert json.loads(stream.feed(b"", call=call).messages[-1])["call"] == 1
            Stream(request).open(stream.save().messages[0])
            assert json.loads(stream.finish().messages[-1])["seconds"] >= 2.5

    check_each(texts, use)


def test_a_damaged_checkpoint_message_is_refused_or_resumes():
    (stream := Stream(BIC.request(""))).open(None)
    stream.feed(bytes(RATE))
    good = json.loads(stream.save().messages[0]) | {"talk_time": {"speaker1": 0.1}}

    def use(text):
        (resumed := Stream(BIC.request(""))).open(text)
        resumed.feed(bytes(RATE - good["offset"]))
        assert json.loads(resumed.finish().messages[-1])["seconds"] == 0.5

    check_each([*map(json.dumps, damaged_structures(good, 150)), *damaged_texts(json.dumps(good), 100)], use)


def test_a_client_refuses_or_ignores_a_servers_damaged_message():
    turn = {"start": 0, "end": 1, "speaker": "Ana", "confidence": 1}
    good = {"type": "update", "sequence": 1, "final": [turn], "pending": [], "final_until": 1, "novel": 0}

    def use(text):
        if isinstance(messages.from_server(text), messages.Step):
            assert all(isinstance(turn.end, float) for turn in messages.decode(text, messages.UPDATE).final)

    check_each(map(json.dumps, damaged_structures(good)), use)
