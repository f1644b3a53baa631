"""Checkpoints over the socket: their weight, their offset, and which ones a server takes."""

import asyncio
import json
import lzma
import threading
from base64 import b64encode

import numpy as np
import pytest
from command_line import PATIENCE_SECONDS
from helpers import RATE, ROOT, cut, final_pieces, main_label, stream
from serving import END, Server, as_int16, finals, pieces, read_all, read_until, usual_server
from slow_link import SlowLink
from websockets.sync.client import connect

from streamdiar.server.client import Client
from streamdiar.server.limits import KEPT_SECONDS
from streamdiar.server.options import Offer
from streamdiar.server.protocol import ServerError
from streamdiar.server.streams import Stream


@pytest.fixture(scope="module")
def pcm(demo):
    return as_int16(demo[0])


def of_kind(kind, messages):
    return [message for message in messages if message["type"] == kind]


def test_a_client_with_the_librarys_defaults_streams_six_minutes_and_gets_under_a_quarter_back(pcm):
    audio = np.resize(pcm, 360 * RATE).tobytes()
    with connect(f"{usual_server().url}/v1/stream?live=false", proxy=None) as websocket:
        threading.Thread(target=lambda: [*map(websocket.send, [*pieces(audio, 3200), END])]).start()
        texts = list(websocket)
    sizes = [len(text) for text in texts if json.loads(text)["type"] == "checkpoint"]
    assert json.loads(texts[-1])["seconds"] == 360 and len(sizes) in (11, 12)
    assert sum(map(len, texts)) < len(audio) / 4 and max(sizes) < 200_000


def test_behind_a_megabit_link_killing_the_server_loses_and_repeats_nothing(pcm):
    samples, survivor, states = cut(pcm, 0, 26), usual_server(), []

    async def run(doomed, link):
        client, updates = Client(link.url, live=False, checkpoint_every=10, on_state=states.append), []
        async with asyncio.timeout(PATIENCE_SECONDS):
            async for update in client.stream([samples.tobytes()]):
                updates.append(update)
                if update.final_until > 21:
                    link.port = survivor.port
                    doomed.kill()
        return updates

    before = survivor.metric("audio_seconds_total")
    with Server() as doomed, SlowLink(doomed.port, bits_a_second=1e6) as link:
        assert final_pieces(asyncio.run(run(doomed, link))) == final_pieces(stream([samples]))
    assert states == ["connected", "reconnecting", "connected"]
    assert survivor.metric("audio_seconds_total") - before < 25  # it did not begin again


@pytest.fixture(scope="module")
def unbroken(pcm):
    return usual_server().exchange("live=false", pcm.tobytes(), END)[0]


def test_a_client_may_wait_for_ready_before_it_sends_the_audio_again(pcm, unbroken):
    (saved,) = of_kind("checkpoint", unbroken)
    assert 10 < saved["offset"] / (2 * RATE) < 30
    with usual_server().connect("live=false&resume=true") as websocket:
        websocket.send(json.dumps(saved))
        assert read_until(websocket, "ready")["offset"] == saved["offset"]
        websocket.send(pcm.tobytes()[saved["offset"] :])
        websocket.send(END)
        assert read_all(websocket) == unbroken[unbroken.index(saved) + 1 :]


@pytest.mark.parametrize("frame", [END, '{"type": "flush"}'])
def test_a_client_that_leaves_out_the_audio_from_the_offset_is_told(unbroken, frame):
    (saved,) = of_kind("checkpoint", unbroken)
    error = usual_server().exchange("resume=true", json.dumps(saved), bytes(100), frame)[0][-1]
    assert error["code"] == "bad_message" and "from its offset" in error["message"]


def test_with_the_longest_window_a_client_never_waits_for_a_checkpoint_that_needs_more_audio():
    request = Offer({"model": "builtin", "look_back": 60, "look_ahead": 30}).request("latency=60&checkpoint_every=60")
    (opened := Stream(request)).open(None)
    offset = 0
    for second in range(1, 200):
        assert second - offset / (2 * RATE) < KEPT_SECONDS
        for saved in of_kind("checkpoint", map(json.loads, opened.feed(bytes(2 * RATE)).messages)):
            offset = saved["offset"]


def test_a_checkpoint_from_a_server_of_release_0_1_resumes_on_the_same_clock_and_labels(pcm):
    state = lzma.decompress((ROOT / "tests" / "data" / "format-1-default.checkpoint.xz").read_bytes())
    offset, audio = 4 * 2 * RATE, cut(pcm, 0, 21).tobytes()
    saved = json.dumps({"type": "checkpoint", "offset": offset, "talk_time": {}, "state": b64encode(state).decode()})
    messages, _ = usual_server().exchange("live=false&resume=true&checkpoint_every=1", saved, audio[offset:], END)
    offsets = [message["offset"] for message in messages if "offset" in message]
    assert offsets[0] == offset and offsets == sorted(offsets)
    assert of_kind("update", messages)[0]["sequence"] == 5  # as that server would have gone on
    turns = finals(messages)
    assert [main_label(turns, *span) for span in ((4, 6), (7, 12), (18.5, 20))] == [f"speaker{n}" for n in (1, 2, 1)]


def opened(model, saved=None, *, automatic=False):
    stream = Stream(Offer({"model": model}, automatic).request(""))
    return stream, json.loads(stream.open(saved).messages[0])["model"]


def test_only_a_model_that_auto_chose_gives_way_and_only_to_builtin():
    builtin, ivector = (opened(model)[0].save().messages[0] for model in ("builtin", "ivector"))
    assert opened("ivector", builtin, automatic=True)[1] == "builtin"
    assert opened("ivector", ivector, automatic=True)[1] == "ivector"
    for model, saved, automatic in (("ivector", builtin, False), ("builtin", ivector, True)):
        with pytest.raises(ServerError, match="model") as refusal:
            opened(model, saved, automatic=automatic)
        assert refusal.value.code == "incompatible_checkpoint"
