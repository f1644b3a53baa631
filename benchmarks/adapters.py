"""What each adapter adds to its framework: python -m benchmarks.adapters AUDIO

AUDIO is played in a loop, in 20 ms frames, and a stand-in recogniser gives a final transcript every 5 s. Each framework
runs with and without its adapter, and the table has the differences, beside a bare Diarizer that is flushed as often.
The wait is that of a transcript whose audio has been heard. It needs the extras `pipecat` and `livekit`, and psutil.
"""

import asyncio
import statistics
import sys
import time
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from livekit import rtc
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, stt
from loguru import logger
from pipecat.frames.frames import EndFrame, Frame, InputAudioRawFrame, TranscriptionFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.workers.runner import WorkerRunner

from benchmarks.common import print_header, print_row
from benchmarks.server import read_pcm
from streamdiar import Diarizer, StreamdiarError
from streamdiar.clock import SAMPLE_RATE
from streamdiar.integrations.listener import Listener
from streamdiar.integrations.livekit import DiarizedSTT
from streamdiar.integrations.pipecat import SpeakerLabeller

FRAMES_A_SECOND = 50
FRAME_SAMPLES = SAMPLE_RATE // FRAMES_A_SECOND
TURN_SECONDS = 5
TEXT = "about as many words as somebody would say in a turn of five seconds"


@dataclass
class Agent:
    """`hear` and `transcribe` return when what they sent has passed through."""

    hear: Callable[[bytes], Awaitable[Any]]
    transcribe: Callable[[], Awaitable[Any]]
    speakers: Listener | None


type Framework = Callable[[str | None], AbstractAsyncContextManager[Agent]]


class Sink(FrameProcessor):
    def __init__(self) -> None:
        super().__init__()
        self.frames: asyncio.Queue[Frame] = asyncio.Queue()

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, InputAudioRawFrame | TranscriptionFrame):
            self.frames.put_nowait(frame)
        await self.push_frame(frame, direction)


@asynccontextmanager
async def pipecat(model: str | None) -> AsyncGenerator[Agent]:
    labellers, sink, runner = [SpeakerLabeller(model=model)] if model else [], Sink(), WorkerRunner()
    worker = PipelineWorker(Pipeline([*labellers, sink]), cancel_on_idle_timeout=False, enable_rtvi=False)

    async def send(frame: Frame) -> None:
        await worker.queue_frame(frame)
        await sink.frames.get()

    await runner.add_workers(worker)
    running = asyncio.create_task(runner.run())
    yield Agent(
        lambda audio: send(InputAudioRawFrame(audio, SAMPLE_RATE, 1)),
        lambda: send(TranscriptionFrame(TEXT, "", "")),
        labellers[0].speakers if labellers else None,
    )
    await worker.queue_frame(EndFrame())
    await running


class Recogniser(stt.STT):
    """It answers a flush with a transcript."""

    def __init__(self) -> None:
        super().__init__(capabilities=stt.STTCapabilities(streaming=True, interim_results=False))
        self.heard = asyncio.Semaphore(0)

    async def _recognize_impl(self, *_: Any, **__: Any) -> stt.SpeechEvent:
        return stt.SpeechEvent(stt.SpeechEventType.FINAL_TRANSCRIPT, alternatives=[stt.SpeechData("en", TEXT)])

    def stream(self, *, language: Any = None, conn_options: Any = DEFAULT_API_CONNECT_OPTIONS) -> stt.RecognizeStream:
        return Recognition(stt=self, conn_options=conn_options)


class Recognition(stt.RecognizeStream):
    async def _run(self) -> None:
        async for frame in self._input_ch:
            if isinstance(frame, rtc.AudioFrame):
                self._stt.heard.release()
            else:
                self._event_ch.send_nowait(await self._stt._recognize_impl())


@asynccontextmanager
async def livekit(model: str | None) -> AsyncGenerator[Agent]:
    recogniser = Recogniser()
    adapter = DiarizedSTT(recogniser, model=model) if model else None
    async with (adapter or recogniser).stream() as stream:

        async def hear(audio: bytes) -> None:
            stream.push_frame(rtc.AudioFrame(audio, SAMPLE_RATE, 1, FRAME_SAMPLES))
            await recogniser.heard.acquire()

        async def transcribe() -> None:
            stream.flush()
            await anext(stream)

        yield Agent(hear, transcribe, adapter.speakers if adapter else None)


async def play(framework: Framework, model: str | None, turns: list[list[bytes]]) -> tuple[float, float, list[float]]:
    """CPU seconds in all and on the event loop, and each transcript's wait."""

    async def catch_up() -> None:
        if agent.speakers:
            await agent.speakers.attribute("", is_final=False)

    async with framework(model) as agent:
        await agent.transcribe()  # once it has started
        in_all, on_loop, waits = time.process_time(), time.thread_time(), []
        for frames in turns:
            for number, frame in enumerate(frames, 1):
                await agent.hear(frame)
                if number % FRAMES_A_SECOND == 0:
                    await catch_up()  # or audio that comes faster than it was spoken would look like overload
            asked = time.perf_counter()
            await agent.transcribe()
            waits.append(time.perf_counter() - asked)
        return time.process_time() - in_all, time.thread_time() - on_loop, waits


def bare_cost(model: str, turns: list[list[bytes]]) -> float:
    diarizer, started = Diarizer(model=model), time.process_time()
    for frames in turns:
        diarizer.push(b"".join(frames))
        diarizer.flush()
    return time.process_time() - started


def measure(audio: bytes, model: str, seconds: int) -> None:
    size, per_second = 2 * FRAME_SAMPLES, 1000 / seconds
    frames = cycle(audio[start : start + size] for start in range(0, len(audio) - size, size))
    turns = [list(islice(frames, TURN_SECONDS * FRAMES_A_SECOND)) for _ in range(seconds // TURN_SECONDS)]
    bare_cost(model, turns[:1])  # loads the models
    row = [Path(model).stem, str(seconds)]
    print_row(["`Diarizer`", *row, f"{per_second * bare_cost(model, turns):.1f}", "", "", ""])
    for name, framework in (("Pipecat", pipecat), ("LiveKit", livekit)):
        (*alone, _), (*costs, waits) = (asyncio.run(play(framework, own, turns)) for own in (None, model))
        added = (f"{per_second * (cost - base):.1f}" for cost, base in zip(costs, alone, strict=True))
        print_row([name, *row, *added, f"{1000 * statistics.median(waits):.0f}", f"{1000 * max(waits):.0f}"])


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("audio", type=Path, metavar="AUDIO", help="a recording of a conversation")
    add("--models", nargs="+", default=["campplus", "builtin"], help="names or files")
    add("--minutes", nargs="+", type=int, default=[1, 10], help="lengths of the call (default: 1 10)")
    arguments = parser.parse_args()
    logger.disable("pipecat")
    try:
        audio = read_pcm(arguments.audio)
        costs = "CPU ms a second", "Of which on the event loop", "Median wait (ms)", "Worst"
        print_header(["Through", "Model", "Seconds", *costs])
        for model in arguments.models:
            for minutes in arguments.minutes:
                measure(audio, model, 60 * minutes)
    except (StreamdiarError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
