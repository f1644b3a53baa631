"""Rename, enroll, skip and flush over the socket."""

import asyncio
import base64
import json
import signal
import subprocess
from contextlib import suppress
from itertools import pairwise

import pytest
from command_line import PATIENCE_SECONDS, posix_only
from helpers import RATE, ROOT, cut, final_pieces, labels, main_label
from serving import END, Server, as_int16, finals, pieces, updates_in, usual_server
from slow_link import SlowLink

from streamdiar import Alias, Diarizer, StreamdiarError, join_turns
from streamdiar.server import limits
from streamdiar.server.client import Client
from streamdiar.server.protocol import ServerError

GAP_SECONDS = 600


@pytest.fixture(scope="module")
def pcm(demo):
    return as_int16(demo[0])


@pytest.fixture(scope="module")
def script(pcm):
    """An agent's. At the pause, some of its calls are in the last checkpoint, and some have been answered since."""

    def frames(start, end):
        return [("push", frame) for frame in pieces(cut(pcm, start, end).tobytes(), 2 * RATE // 50)]

    return [
        ("enroll", "Ana", cut(pcm, 31.8, 36.8), RATE),
        *frames(0, 12.4),
        ("flush",),
        ("rename", "speaker2", "Bo"),
        ("skip", GAP_SECONDS),
        *frames(12.4, 23),
        ("rename", "speaker9", "Nobody"),
        ("rename", "speaker3", "Cy"),
        *frames(23, 23.5),
        ("flush",),
        ("pause",),
        *frames(23.5, 31.5),
    ]


@pytest.fixture(scope="module")
def local(script):
    """The updates of a Diarizer: that of each step, and the next after each call."""
    diarizer, updates = Diarizer(RATE), []
    for verb, *arguments in script:
        with suppress(StreamdiarError):
            steps, update = diarizer.steps, verb == "pause" or getattr(diarizer, verb)(*arguments)
            if verb == "flush" or diarizer.steps > steps and verb == "push":
                updates.append(update)
            elif verb not in ("push", "pause"):
                updates.append(diarizer.push(b""))
    return [*updates, diarizer.finish()]


def test_the_agents_names_events_and_clock_are_right(local):
    turns = join_turns(final_pieces(local))
    spans = (3, 6), (7, 12), (GAP_SECONDS + 13, GAP_SECONDS + 17), (GAP_SECONDS + 18.5, GAP_SECONDS + 20)
    spans += (GAP_SECONDS + 23, GAP_SECONDS + 25), (GAP_SECONDS + 26, GAP_SECONDS + 31)
    assert [main_label(turns, *span) for span in spans] == ["Ana", "speaker2", "speaker3", "Ana", "Cy", "Bo"]
    assert {Alias("speaker2", "Bo"), Alias("speaker3", "Cy")} <= {a for update in local for a in update.aliases}
    events = [event for update in local for event in update.events]
    edges = [edge for t in turns for edge in (("start", t.speaker, t.start), ("stop", t.speaker, t.end))]
    assert sorted((event.kind, event.speaker, event.time) for event in events) == sorted(edges)
    assert all(one.time <= other.time for one, other in pairwise(events))
    assert ("Bo",) in [update.speaking for update in local]
    assert 12.4 in [update.final_until for update in local] and local[-1].final_until == GAP_SECONDS + 31.5


def test_the_python_client_gets_the_same_updates_with_its_server_killed_half_way(script, local):
    states, refusals = [], []

    async def play(doomed, link):
        async def audio():
            for verb, *arguments in script[1:]:
                if verb == "push":
                    yield arguments[0]
                elif verb == "pause":
                    link.port = usual_server().port
                    doomed.kill()
                else:
                    try:
                        await getattr(client, verb)(*arguments)
                    except ServerError as error:
                        refusals.append(error.code)

        client = Client(link.url, live=False, checkpoint_every=5, on_state=states.append)
        async with asyncio.timeout(PATIENCE_SECONDS):
            await client.enroll(*script[0][1:])
            return [update async for update in client.stream(audio())]

    usual_server()
    with Server() as doomed, SlowLink(doomed.port) as link:
        assert asyncio.run(play(doomed, link)) == local
    assert (states, refusals) == (["connected", "reconnecting", "connected"], ["refused"])


@posix_only
def test_the_javascript_client_gets_the_same_updates_with_its_server_killed_half_way(script, local, program):
    survivor, printed = usual_server(), []
    with Server() as doomed, SlowLink(doomed.port) as link:
        command = [program("node"), ROOT / "tests" / "server" / "agent.mjs", link.url]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as node:
            with node.stdin:
                json.dump(script, node.stdin, default=lambda audio: base64.b64encode(audio).decode())
            for line in node.stdout:
                printed.append(json.loads(line))
                if printed[-1] == "paused":
                    link.port = survivor.port
                    doomed.kill()
                    node.send_signal(signal.SIGUSR2)
    words = [item for item in printed if isinstance(item, str)]
    assert words == ["connected", "refused", "paused", "reconnecting", "connected", "closed"]
    assert updates_in(item for item in printed if isinstance(item, dict)) == local


def call(kind, **fields):
    return json.dumps({"type": kind, **fields}, default=lambda audio: base64.b64encode(audio).decode())


def test_a_call_takes_effect_at_its_place_in_the_audio_even_inside_a_sample(pcm):
    audio = cut(pcm, 0, 4).tobytes()
    messages, _ = usual_server().exchange("", audio[: 5 * RATE + 1], call("flush"), audio[5 * RATE + 1 :], END)
    (answer,) = [message for message in messages if "call" in message]
    assert (answer["call"], answer["final_until"], answer["pending"], messages[-1]["seconds"]) == (1, 2.5, [], 4)


def test_a_refused_call_says_why_and_the_stream_goes_on(pcm):
    clip = cut(pcm, 0, 6).tobytes()
    cases = [
        (call("rename", label="speaker9", name="Ana"), "speaker9"),
        (call("rename", label="speaker1", name=""), "name: Expected `str` of length >= 1"),
        (call("skip", seconds=-1), "-1"),
        (call("skip", seconds=None), "seconds: Expected `float`"),
        (call("enroll", name="Ana", audio="no base64"), "audio"),
        (call("enroll", name="Ana", audio=bytes(4 * RATE)), "speech"),
        (call("enroll", name="Ana", audio=clip, sample_rate=3000), "a clip may last 30 s"),
        (call("enroll", name="Ana", audio=clip, sample_rate=0), "sample_rate"),
        (call("enroll", name="Ana", audio=clip, encoding="mp3"), "mulaw"),
        (call("enroll", name="Ana", audio=b"RIFF" + clip), "WAV"),
    ]
    messages, _ = usual_server().exchange("", *(text for text, _ in cases), clip, END)
    refusals = [message for message in messages if message["type"] == "refused"]
    assert [refusal["call"] for refusal in refusals] == list(range(1, len(cases) + 1))
    assert [
        phrase for refusal, (_, phrase) in zip(refusals, cases, strict=True) if phrase not in refusal["message"]
    ] == []
    assert labels(finals(messages)) == {"speaker1"}


def test_enrolments_are_a_streams_own_and_are_counted_across_a_resume(pcm):
    server, clip, talk = usual_server(), cut(pcm, 32, 34.5).tobytes(), cut(pcm, 0, 6).tobytes()
    others = [call("enroll", name=f"Bo {n}", audio=cut(pcm, 26, 28.5).tobytes()) for n in range(limits.ENROLMENTS - 1)]
    messages, _ = server.exchange("checkpoint_every=5", call("enroll", name="Ana", audio=clip), *others, talk, END)
    assert "Ana" in labels(finals(messages)) and labels(finals(server.exchange("", talk, END)[0])) == {"speaker1"}
    (saved,) = [message for message in messages if message["type"] == "checkpoint"]
    frames = json.dumps(saved), talk[saved["offset"] :], call("enroll", name="Cy", audio=clip), END
    (refusal,) = [message for message in server.exchange("resume=true", *frames)[0] if message["type"] == "refused"]
    assert refusal["call"] == limits.ENROLMENTS + 1 and f"{limits.ENROLMENTS} voices" in refusal["message"]


def test_calls_alone_bring_a_checkpoint_so_that_a_client_can_forget_them():
    messages, _ = usual_server().exchange("", *[call("skip", seconds=0.02)] * (limits.CHECKPOINT_CALLS + 1), END)
    assert [message["calls"] for message in messages if message["type"] == "checkpoint"] == [limits.CHECKPOINT_CALLS]


def test_the_client_raises_a_malformed_call_and_one_after_the_end():
    async def run():
        client = Client(usual_server().url)
        with pytest.raises(ServerError, match="name"):
            await client.rename("speaker1", "n" * (limits.NAME_CHARACTERS + 1))
        assert [update.final_until async for update in client.stream([bytes(RATE)])] == [0.5]
        with pytest.raises(ServerError, match="ended"):
            client.flush()

    asyncio.run(run())
