"""A Diarizer for an event loop: it runs on a thread of its own, and says whose a transcript is."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
import soxr
from numpy.typing import ArrayLike

from streamdiar.clock import SAMPLE_RATE
from streamdiar.errors import StreamdiarError
from streamdiar.online.diarizer import Diarizer
from streamdiar.online.governor import Governor
from streamdiar.settings import Settings
from streamdiar.turns import Turn, Update, apply_alias, speaker_in

RECENT_SECONDS = 120  # of turns that a transcript may still be about
LONGEST_WAIT_SECONDS = 30  # audio that has waited longer for the thread is skipped
SLOW_CHARACTERS_A_SECOND = 8  # about half the usual pace of speech
RECOGNISER_SECONDS = 1.5  # for which others may talk on before a transcript comes
PAUSE_SECONDS = 5  # after which speech no longer explains a transcript that has none of its own

type Span = tuple[float, float]

log = logging.getLogger("streamdiar")


class Listener:
    """Takes 16-bit audio of any rate. Work is done in the order of the calls, and none of it on the caller's thread.

    An agent must not go deaf because its diarizer failed: the fault is logged, and transcripts then have no speaker.
    """

    def __init__(self, settings: Settings | None = None, **options: Any) -> None:
        self.seconds = 0.0
        """Of all the audio that it has been given."""
        self._thread = ThreadPoolExecutor(1, "streamdiar")
        self._loading: Future[Diarizer] = self._thread.submit(Diarizer, SAMPLE_RATE, settings, **options)
        self._resampler = cache(partial(soxr.ResampleStream, out_rate=SAMPLE_RATE, num_channels=1, quality="MQ"))
        self._governor = Governor()
        self._final: list[Turn] = []
        self._last = Update((), (), 0.0)
        self._claimed = 0.0  # speech before this time belongs to earlier transcripts
        self._has_failed = False
        self._thread.submit(self._safely, lambda _: None)  # a model or voice that cannot be loaded is told of at once

    def hear(self, audio: bytes, rate: int, channels: int) -> None:
        self.seconds += len(audio) / (2 * channels * rate)
        self._thread.submit(self._safely, partial(self._push, audio, rate, channels, time.monotonic()))

    async def attribute(
        self, text: str, *, is_final: bool, span: Span | None = None, words: Sequence[Span | None] = ()
    ) -> tuple[str | None, list[str | None]]:
        """Who said a transcript, and who said each of its words. Spans are on the clock of `seconds`."""

        def work(diarizer: Diarizer) -> tuple[str | None, list[str | None]]:
            if is_final and (span is None or span[1] > self._last.final_until):
                self._note(diarizer.flush())
            speaker = self._speaker_in(span or self._guess_span(text))
            if is_final:
                own = (turn.end for turn in self._final if turn.speaker == speaker)
                self._claimed = span[1] if span else max(self._claimed, max(own, default=0))
            return speaker, [self._speaker_in(word) if word else speaker for word in words]

        return await asyncio.wrap_future(self._thread.submit(self._safely, work)) or (None, [None] * len(words))

    async def enroll(self, name: str, samples: ArrayLike, rate: int) -> None:
        await self._run(lambda diarizer: diarizer.enroll(name, samples, rate))

    async def rename(self, label: str, name: str) -> None:
        await self._run(lambda diarizer: diarizer.rename(label, name))

    async def clip(self, speaker: str) -> tuple[np.ndarray, int]:
        """Needs `keep_clips=True`."""
        return await self._run(lambda diarizer: diarizer.clip(speaker))

    async def _run[T](self, work: Callable[[Diarizer], T]) -> T:
        def run() -> T:
            result = work(diarizer := self._loading.result())
            self._note(diarizer.push(b""))
            return result

        return await asyncio.wrap_future(self._thread.submit(run))

    def _safely[T](self, work: Callable[[Diarizer], T]) -> T | None:
        try:
            return None if self._has_failed else work(self._loading.result())
        except Exception:
            self._has_failed = True
            log.exception("diarization has failed, so transcripts will have no speaker")
            return None

    def _push(self, audio: bytes, rate: int, channels: int, arrived: float, diarizer: Diarizer) -> None:
        samples = np.frombuffer(audio, "<i2").reshape(-1, channels).mean(1, np.float32) / 2**15
        now = time.monotonic()
        if now - arrived > LONGEST_WAIT_SECONDS:
            return diarizer.skip(len(samples) / rate)
        diarizer.fall_back(self._governor.decide(now - arrived, now))
        return self._note(diarizer.push(self._resampler(rate).resample_chunk(samples)))

    def _note(self, update: Update) -> None:
        if update.fallback and not self._last.fallback:
            log.warning("diarization cannot keep up, so BIC stands in and speakers are less accurate")
        if update.final:
            recent = (turn for turn in self._final if turn.end > update.final_until - RECENT_SECONDS)
            self._final = [*recent, *update.final]
        for alias in update.aliases:
            self._final = apply_alias(self._final, alias)
        self._last = update

    def _guess_span(self, text: str) -> Span:
        """For a transcript with no times: the latest unclaimed speech, as much as the text could fill."""
        end = max((turn.end for turn in (*self._final, *self._last.pending)), default=0.0)
        if end <= self._claimed:  # the recogniser has cut one turn in two
            end = max(end, self._last.final_until - PAUSE_SECONDS)
            return end, end
        return max(self._claimed, end - len(text) / SLOW_CHARACTERS_A_SECOND - RECOGNISER_SECONDS), end

    def _speaker_in(self, span: Span) -> str | None:
        return speaker_in([*self._final, *self._last.pending], *span)


def checked_template(template: str) -> str:
    """A mistake in it would otherwise show only when somebody spoke, and take their words with it."""
    try:
        template.format(speaker="", text="")
    except AttributeError, LookupError, ValueError:
        raise StreamdiarError(f"a template may hold {{speaker}} and {{text}}, unlike {template!r}") from None
    return template
