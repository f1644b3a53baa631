"""Speakers on the transcripts of any LiveKit Agents recogniser."""

import asyncio
import time
from collections.abc import AsyncIterable
from contextlib import suppress
from copy import replace
from typing import Any

from livekit import rtc
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, NOT_GIVEN, APIConnectOptions, NotGivenOr, stt, utils
from livekit.agents.stt import SpeechEvent, SpeechEventType

from streamdiar.integrations.listener import Listener, Span, checked_template

TRANSCRIPTS = SpeechEventType.INTERIM_TRANSCRIPT, SpeechEventType.PREFLIGHT_TRANSCRIPT, SpeechEventType.FINAL_TRANSCRIPT
# A transcript that seems to end further than this from the latest audio is on some other clock.
EARLIEST_SECONDS, LATEST_SECONDS = -15, 1


class DiarizedSTT(stt.STT[Any]):
    """Wraps a recogniser, for one participant's audio. `options` are those of a `Diarizer`.

    It fills the `speaker_id` of each transcript and of its words. The language model sees only the text, which
    `template` rewrites from `{speaker}` and `{text}`.
    """

    def __init__(self, recogniser: stt.STT[Any], *, template: str = "{text}", **options: Any) -> None:
        self.wrapped_stt, self._template = recogniser, checked_template(template)
        super().__init__(capabilities=self.capabilities)
        self.speakers = Listener(**options)
        """Has `enroll`, `rename` and `clip`."""
        self._recognize_metrics_needed = False  # the recogniser's own are passed on
        recogniser.on("metrics_collected", self._pass_on_metrics)

    @property
    def capabilities(self) -> stt.STTCapabilities:
        return replace(self.wrapped_stt.capabilities, diarization=True)  # they change with the recogniser's options

    @property
    def model(self) -> str:
        return self.wrapped_stt.model

    @property
    def provider(self) -> str:
        return self.wrapped_stt.provider

    def prewarm(self) -> None:
        self.wrapped_stt.prewarm()

    def stream(
        self, *, language: NotGivenOr[str] = NOT_GIVEN, conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS
    ) -> stt.RecognizeStream:
        return _Stream(self, language, conn_options)

    async def aclose(self) -> None:
        self.wrapped_stt.off("metrics_collected", self._pass_on_metrics)

    def _update_session_keyterms(self, keyterms: list[str]) -> None:
        self.wrapped_stt._update_session_keyterms(keyterms)

    def _push_conversation_item(self, ev: Any) -> None:
        self.wrapped_stt._push_conversation_item(ev)

    def _pass_on_metrics(self, metrics: object) -> None:
        self.emit("metrics_collected", metrics)

    async def _recognize_impl(
        self, buffer: utils.AudioBuffer, *, language: NotGivenOr[str] = NOT_GIVEN, conn_options: APIConnectOptions
    ) -> SpeechEvent:
        origin = self.speakers.seconds
        self._hear(utils.merge_frames(buffer))
        whole, once = (origin, self.speakers.seconds), replace(conn_options, max_retry=0)  # `recognize` retries
        event = await self.wrapped_stt.recognize(buffer, language=language, conn_options=once)
        return await self._with_speakers(event, origin, whole)

    def _hear(self, frame: rtc.AudioFrame) -> None:
        self.speakers.hear(frame.data.tobytes(), frame.sample_rate, frame.num_channels)

    async def _with_speakers(self, event: SpeechEvent, origin: float, whole: Span | None = None) -> SpeechEvent:
        """`origin` is the recogniser's time 0 on our clock, and `whole` all that it heard, if that is known."""

        def span(start: NotGivenOr[float], end: NotGivenOr[float]) -> Span | None:
            return (origin + start, origin + end) if utils.is_given(start) and utils.is_given(end) else None

        if event.type not in TRANSCRIPTS or not event.alternatives or not event.alternatives[0].text.strip():
            return event
        best = event.alternatives[0]
        said, words = (origin + best.start_time, origin + best.end_time), best.words or []
        is_timed = said[0] < said[1] and EARLIEST_SECONDS < said[1] - self.speakers.seconds < LATEST_SECONDS
        if not whole and isinstance(self.wrapped_stt, stt.StreamAdapter):
            is_timed = False  # its times count from the start of each utterance, which it does not tell
        speaker, of_words = await self.speakers.attribute(
            best.text,
            is_final=event.type == SpeechEventType.FINAL_TRANSCRIPT,
            span=said if is_timed else whole,
            words=[span(word.start_time, word.end_time) if is_timed or whole else None for word in words],
        )
        for word, own in zip(words, of_words, strict=True):
            word.speaker_id = own or speaker
        template = self._template if speaker else "{text}"
        # Copies, for a recogniser may give the same data again with its next event.
        labelled = [
            replace(data, speaker_id=speaker, text=template.format(speaker=speaker, text=data.text))
            for data in event.alternatives
        ]
        return replace(event, alternatives=labelled)


class _Stream(stt.RecognizeStream):
    """It does the recogniser's retrying, and so knows where in the audio each connection's times begin."""

    def __init__(self, owner: DiarizedSTT, language: NotGivenOr[str], conn_options: APIConnectOptions) -> None:
        super().__init__(stt=owner, conn_options=conn_options)
        self._owner, self._language = owner, language
        self._inner: stt.RecognizeStream | None = None

    @property
    def manual_flush(self) -> bool:
        """Whether a turn ends only when it is flushed. From LiveKit 1.9, each stream says so for itself."""
        return getattr(self._inner, "manual_flush", self._owner.capabilities.manual_flush)

    async def _metrics_monitor_task(self, event_aiter: AsyncIterable[SpeechEvent]) -> None:
        async for event in event_aiter:  # the base class would count the recogniser's usage a second time
            if event.type == SpeechEventType.FINAL_TRANSCRIPT:
                self._mark_provider_progress()

    async def _run(self) -> None:
        recogniser, options = self._owner.wrapped_stt, self._conn_options
        if not isinstance(recogniser, stt.StreamAdapter):  # which retries each utterance, and would lose it otherwise
            options = replace(options, max_retry=0)
        async with recogniser.stream(language=self._language, conn_options=options) as inner:
            self._inner, inner._on_provider_progress = inner, self._mark_provider_progress
            jobs = self._forward_audio(inner), self._forward_events(inner, self._owner.speakers.seconds)
            tasks = [asyncio.create_task(job) for job in jobs]
            try:
                await asyncio.gather(*tasks)
            finally:
                await utils.aio.cancel_and_wait(*tasks)

    @property
    def _age(self) -> float:
        """Seconds since the caller's timeline began. From LiveKit 1.9, the offset leaves out audio that has queued."""
        began = getattr(self._input_ch, "input_started_at", None)
        return self.start_time_offset if began is None else max(0, time.time() - began)

    async def _forward_audio(self, inner: stt.RecognizeStream) -> None:
        is_first = True
        with suppress(RuntimeError):  # the recogniser has stopped, and its events will say why
            async for frame in self._input_ch:
                if not isinstance(frame, rtc.AudioFrame):
                    inner.flush()
                    continue
                if is_first:
                    inner.start_time_offset, is_first = self._age, False
                self._owner._hear(frame)
                inner.push_frame(frame)
            inner.end_input()

    async def _forward_events(self, inner: stt.RecognizeStream, origin: float) -> None:
        offset = None  # that of the first connection: LiveKit 1.9 moves it when a recogniser reconnects by itself
        async for event in inner:
            self.context, offset = inner.context, inner.start_time_offset if offset is None else offset
            self._event_ch.send_nowait(await self._owner._with_speakers(event, origin - offset))
