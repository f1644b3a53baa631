"""The adapter in a real AgentSession, with no room. The recogniser is a stand-in that gives the demo's stored words."""

import asyncio
from unittest import mock

import pytest
import soxr
from helpers import RATE, cut, examples
from livekit import rtc
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, Agent, AgentSession, APIConnectionError, stt, vad
from livekit.agents.types import TimedString
from livekit.agents.voice.io import AudioInput

from streamdiar.integrations.livekit import DiarizedSTT

DELAY_SECONDS = 0.45  # of the recogniser: the next speaker has usually begun
FINAL = stt.SpeechEventType.FINAL_TRANSCRIPT


def transcript(words, shift=None):
    """With times, if there is a shift for them."""
    data = stt.SpeechData("en", "".join(word[0] for word in words).strip())
    if shift is not None:
        data.words = [TimedString(text, start + shift, end + shift) for text, start, end in words]
        data.start_time, data.end_time = data.words[0].start_time, data.words[-1].end_time
    return stt.SpeechEvent(FINAL, alternatives=[data])


class Recogniser(stt.STT):
    def __init__(self, utterances, *, timed=True, fails_at=None, streaming=True):
        super().__init__(capabilities=stt.STTCapabilities(streaming=streaming, interim_results=False))
        self.waiting, self.timed, self.fails_at, self.seconds, self.given = list(utterances), timed, fails_at, 0, 0

    async def _recognize_impl(self, buffer, **_):
        return transcript(self.waiting.pop(0)[1])

    def stream(self, *, language=None, conn_options=DEFAULT_API_CONNECT_OPTIONS):
        return Recognition(stt=self, conn_options=conn_options)


class Recognition(stt.RecognizeStream):
    async def _run(self):
        """As a provider's, its times start again with each connection."""
        own, began = self._stt, self._stt.seconds
        async for frame in self._input_ch:
            own.seconds += getattr(frame, "duration", 0)
            if own.fails_at and own.seconds > own.fails_at:
                own.fails_at = None
                raise APIConnectionError
            if own.waiting and own.seconds >= own.waiting[0][0].end + DELAY_SECONDS:
                own.given += 1
                shift = self.start_time_offset - began if own.timed else None
                self._event_ch.send_nowait(transcript(own.waiting.pop(0)[1], shift))


def as_frame(pcm, rate=RATE):
    return rtc.AudioFrame(pcm.tobytes(), rate, 1, len(pcm))


class Microphone(AudioInput):
    """24 kHz, as a room gives it, and no faster than it is transcribed."""

    def __init__(self, pcm, recogniser, heard):
        super().__init__(label="demo")
        self.pcm, self.at, self.recogniser, self.heard = soxr.resample(pcm, RATE, 24_000), 0, recogniser, heard

    async def __anext__(self):
        recogniser = self.recogniser
        while recogniser.seconds < self.at / 24_000 - 0.01 or len(self.heard) < recogniser.given:
            await asyncio.sleep(0.001)
        if self.at >= len(self.pcm):
            await asyncio.Future()
        self.at += 1200
        return as_frame(self.pcm[self.at - 1200 : self.at], 24_000)


def local_session(recogniser, pcm, stt, heard):
    """With none of the defaults that would call on LiveKit's services."""
    session = AgentSession(stt=stt, vad=None, turn_handling={"turn_detection": "manual"})
    session.input.audio = Microphone(pcm, recogniser, heard)
    session.on("user_input_transcribed", heard.append)
    return session


async def until_heard(session, heard, count):
    try:
        async with asyncio.timeout(120):
            while len(heard) < count:
                await asyncio.sleep(0.05)
    finally:
        await session.aclose()


class Listening(Agent):
    def __init__(self):
        super().__init__(instructions="")
        self.words = []

    async def stt_node(self, audio, model_settings):
        async for event in Agent.default.stt_node(self, audio, model_settings):
            self.words.append(event.alternatives[0].words)
            yield event


def converse(pcm, recogniser, wrap):
    async def run():
        heard, agent, count = [], Listening(), len(recogniser.waiting)
        session = local_session(recogniser, pcm, wrap(recogniser), heard)
        await session.start(agent, record=False)
        await until_heard(session, heard, count)
        return heard, agent.words

    return asyncio.run(run())


@pytest.mark.parametrize("fails_at", [None, 12.8])
def test_the_demos_words_are_put_on_its_three_voices_across_a_reconnection_too(pcm, utterances, true_labels, fails_at):
    heard, words = converse(pcm, Recogniser(utterances, fails_at=fails_at), DiarizedSTT)
    assert [event.speaker_id for event in heard] == true_labels
    right = [word.speaker_id == label for label, said in zip(true_labels, words, strict=True) for word in said]
    assert len(right) > 100 and sum(right) >= 0.97 * len(right)  # Whisper's times stray at a turn's edge


def test_transcripts_with_no_times_are_put_on_the_three_voices(pcm, utterances, true_labels):
    heard, _ = converse(pcm, Recogniser(utterances, timed=False), DiarizedSTT)
    assert [event.speaker_id for event in heard] == true_labels


def test_each_word_of_a_transcript_that_two_people_share_gets_its_own_speaker(pcm, utterances):
    (_, first), (turn, second) = utterances[:2]
    _, (words,) = converse(pcm, Recogniser([(turn, first[-5:-1] + second[1:])]), DiarizedSTT)
    assert [word.speaker_id for word in words] == ["speaker1"] * 4 + ["speaker2"] * (len(second) - 1)


def test_the_multi_speaker_adapter_works_on_top(pcm, utterances):
    def wrap(recogniser):
        formats = dict.fromkeys(("primary_format", "background_format"), "({speaker_id}) {text}")
        return stt.MultiSpeakerAdapter(stt=DiarizedSTT(recogniser), **formats)

    heard, _ = converse(pcm, Recogniser(utterances[:2]), wrap)
    assert [event.transcript.split()[0] for event in heard] == ["(speaker1)", "(speaker2)"]


def test_a_recogniser_that_takes_whole_utterances_gets_speakers_and_is_measured_once(pcm, utterances, true_labels):
    async def run():
        wrapped = DiarizedSTT(Recogniser(utterances, streaming=False))
        wrapped.on("metrics_collected", lambda measured: metrics.append(measured))
        return [await wrapped.recognize(as_frame(cut(pcm, turn.start, turn.end))) for turn, _ in utterances]

    metrics = []
    assert [event.alternatives[0].speaker_id for event in asyncio.run(run())] == true_labels
    assert len(metrics) == len(utterances)


def test_a_stream_adapters_times_are_not_taken_for_those_of_the_stream(pcm, utterances, true_labels):
    class Batch(Recogniser):
        async def _recognize_impl(self, buffer, **_):
            turn, words = self.waiting.pop(0)
            return transcript(words, -turn.start)

    class Detection(vad.VADStream):
        async def _main_task(self):
            async for frame in self._input_ch:  # each is a whole turn
                if isinstance(frame, rtc.AudioFrame):
                    self._event_ch.send_nowait(vad.VADEvent(vad.VADEventType.END_OF_SPEECH, 0, 0, 0, 0, [frame]))

    async def run():
        detector = mock.Mock(stream=lambda: Detection(detector))
        speakers, start = [], 0
        async with DiarizedSTT(stt.StreamAdapter(stt=Batch(utterances), vad=detector)).stream() as stream:
            for turn, _ in utterances[:2]:
                stream.push_frame(as_frame(cut(pcm, start, start := turn.end)))
                while (event := await anext(stream)).type != FINAL:
                    pass
                speakers.append(event.alternatives[0].speaker_id)
        return speakers

    assert asyncio.run(run()) == true_labels[:2]


def test_a_later_change_to_the_recognisers_capabilities_is_seen():
    async def run():
        wrapped = DiarizedSTT(recogniser := Recogniser([]), method="bic")
        recogniser.capabilities.manual_flush = True
        async with wrapped.stream() as stream:
            await asyncio.sleep(0)
            return wrapped.capabilities.manual_flush, stream.manual_flush

    assert asyncio.run(run()) == (True, True)


def test_the_manuals_example_prints_ana(pcm, utterances, anas_clip, capsys):
    """Its session has no room, language model or voice."""
    names, recogniser, heard, sessions = {"__name__": "example"}, Recogniser(utterances[:2]), [], []

    def new_session(stt, **_):
        sessions.append(session := local_session(recogniser, pcm, stt, heard))
        session.start = lambda agent, room: AgentSession.start(session, agent, record=False)
        return session

    async def run():
        await names["entrypoint"](mock.Mock())
        await until_heard(sessions[0], heard, 2)

    exec(*examples("docs/livekit.md"), names)
    names.update(AgentSession=new_session, inference=mock.Mock(STT=lambda model: recogniser))
    asyncio.run(run())
    assert capsys.readouterr().out.split() == ["Ana", "speaker2"] and heard[0].transcript.startswith("Ana: Good")
