"""The adapter in Pipecat's own pipeline. The recogniser is a stand-in that gives the demo's stored words."""

import asyncio
import sys
import time
from unittest import mock

import pytest
from helpers import RATE, examples
from pipecat.frames.frames import (
    EndWorkerFrame,
    InputAudioRawFrame,
    InterimTranscriptionFrame,
    InterruptionFrame,
    StartFrame,
    TranscriptionFrame,
)
from pipecat.pipeline.pipeline import Pipeline
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.services.settings import STTSettings
from pipecat.services.stt_service import STTService
from pipecat.tests.utils import SleepFrame, run_test

from streamdiar import StreamdiarError
from streamdiar.integrations.pipecat import SpeakerLabeller

FRAME = RATE // 50
DELAY_SECONDS = 0.45  # of the recogniser: the next speaker has usually begun


def text_of(words):
    return "".join(word[0] for word in words).strip()


class Recogniser(STTService):
    def __init__(self, utterances):
        super().__init__(settings=STTSettings(model=None, language=None), ttfs_p99_latency=DELAY_SECONDS)
        self.waiting, self.seconds, self.given = list(utterances), 0, 0

    async def run_stt(self, audio):
        self.seconds += len(audio) / 2 / RATE
        if self.waiting and self.seconds >= self.waiting[0][0].end + DELAY_SECONDS:
            self.given += 1
            yield TranscriptionFrame(text_of(self.waiting.pop(0)[1]), "caller", "", finalized=True)


class Tap(FrameProcessor):
    def __init__(self):
        super().__init__()
        self.transcripts, self.audio = [], 0

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        self.transcripts += [frame] * isinstance(frame, TranscriptionFrame)
        self.audio += isinstance(frame, InputAudioRawFrame)
        await self.push_frame(frame, direction)


def audio_frames(pcm):
    return [InputAudioRawFrame(pcm[at : at + FRAME].tobytes(), RATE, 1) for at in range(0, len(pcm), FRAME)]


def run(processor, frames):
    return asyncio.run(run_test(processor, frames_to_send=frames, start_timeout=60))[0]


def test_the_demos_words_are_put_on_its_three_voices(pcm, utterances, true_labels):
    recogniser, tap, frames = Recogniser(utterances), Tap(), audio_frames(pcm)

    def paced():
        """Audio overtakes transcripts, so it goes no faster than they do."""
        for number, frame in enumerate(frames, 1):
            yield frame
            while number % 5 == 0 and (tap.audio < number or len(tap.transcripts) < recogniser.given):
                yield SleepFrame(0.001)

    passed = run(Pipeline([recogniser, SpeakerLabeller(template="{speaker}: {text}"), tap]), paced())
    assert [frame.metadata["speaker"] for frame in tap.transcripts] == true_labels
    expected = [f"{label}: {text_of(words)}" for label, (_, words) in zip(true_labels, utterances, strict=True)]
    assert [(frame.text, frame.user_id) for frame in tap.transcripts] == [(text, "caller") for text in expected]
    assert [frame for frame in passed if isinstance(frame, InputAudioRawFrame)] == frames


def test_an_interim_transcript_gets_the_guess_and_keeps_its_text_by_default(pcm):
    interim = InterimTranscriptionFrame("Good {morning}", "", "")
    run(SpeakerLabeller(), [*audio_frames(pcm[: 3 * RATE]), interim])
    assert (interim.text, interim.metadata["speaker"]) == ("Good {morning}", "speaker1")


def test_an_interruption_drops_no_transcript_that_waits_for_its_speaker(pcm):
    labeller, said = SpeakerLabeller(), [TranscriptionFrame(text, "", "") for text in ("Good", "morning")]
    attribute, waiting, interrupted = labeller.speakers.attribute, asyncio.Event(), asyncio.Event()

    async def slowly(*arguments, **options):
        waiting.set()
        await interrupted.wait()
        return await attribute(*arguments, **options)

    def frames():
        yield from (*audio_frames(pcm[: 2 * RATE]), *said)
        while not waiting.is_set():
            yield SleepFrame(0.01)
        yield from (InterruptionFrame(), SleepFrame(0.2))
        interrupted.set()

    labeller.speakers.attribute = slowly
    assert [frame for frame in run(labeller, frames()) if isinstance(frame, TranscriptionFrame)] == said


def test_a_template_with_an_unknown_field_is_refused_at_once():
    with pytest.raises(StreamdiarError, match="template"):
        SpeakerLabeller(template="{name}: {text}")


def test_the_manuals_example_prints_anas_words(pcm, utterances, anas_clip, monkeypatch, capsys):
    """Only the microphone and the recogniser are stand-ins."""

    class Microphone(FrameProcessor):
        async def process_frame(self, frame, direction):
            await super().process_frame(frame, direction)
            await self.push_frame(frame, direction)
            if isinstance(frame, StartFrame):
                self.create_task(self.play())

        async def play(self):
            for frame in audio_frames(pcm[: 13 * RATE // 2]) + audio_frames(0 * pcm[:RATE]):
                await self.push_frame(frame)
            deadline = time.monotonic() + 60
            while "Ana" not in printed[0] and time.monotonic() < deadline:
                await asyncio.sleep(0.1)
                printed[0] += capsys.readouterr().out
            await self.push_frame(EndWorkerFrame(), FrameDirection.UPSTREAM)

    printed = [""]
    local = mock.Mock(**{"LocalAudioTransport.return_value.input": Microphone})
    monkeypatch.setitem(sys.modules, "pipecat.transports.local.audio", local)
    deepgram = mock.Mock(DeepgramSTTService=lambda api_key: Recogniser(utterances[:1]))
    monkeypatch.setitem(sys.modules, "pipecat.services.deepgram.stt", deepgram)
    monkeypatch.setenv("DEEPGRAM_API_KEY", "unused")
    exec(*examples("docs/pipecat.md"), {})
    assert f"Ana: {text_of(utterances[0][1])}" in printed[0].splitlines()
