"""Speakers on the transcripts of a Pipecat pipeline."""

from typing import Any

from pipecat.frames import frames
from pipecat.processors.frame_processor import FrameCallback, FrameDirection, FrameProcessor

from streamdiar.integrations.listener import Listener, checked_template


class SpeakerLabeller(FrameProcessor):
    """Goes between the recogniser and the user aggregator. `options` are those of a `Diarizer`.

    Each transcript's speaker goes in `frame.metadata["speaker"]`, and in `frame.speaker` where Pipecat has that.
    The language model sees only the text, which `template` rewrites from `{speaker}` and `{text}`.
    """

    def __init__(self, *, template: str = "{text}", **options: Any) -> None:
        super().__init__()
        self._template = checked_template(template)
        self._numbers: dict[str, int] = {}
        self.speakers = Listener(**options)
        """Has `enroll`, `rename` and `clip`."""

    async def queue_frame(
        self,
        frame: frames.Frame,
        direction: FrameDirection = FrameDirection.DOWNSTREAM,
        callback: FrameCallback | None = None,
    ) -> None:
        if isinstance(frame, frames.TranscriptionFrame):
            frame.interruptible = False  # the user's words would be dropped if they interrupted while it waits here
        await super().queue_frame(frame, direction, callback)

    async def process_frame(self, frame: frames.Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, frames.InputAudioRawFrame):
            self.speakers.hear(frame.audio, frame.sample_rate, frame.num_channels)
        elif isinstance(frame, frames.TranscriptionFrame | frames.InterimTranscriptionFrame) and frame.text.strip():
            await self._label(frame)
        await self.push_frame(frame, direction)

    async def _label(self, frame: frames.TextFrame) -> None:
        speaker, _ = await self.speakers.attribute(frame.text, is_final=isinstance(frame, frames.TranscriptionFrame))
        frame.metadata["speaker"] = speaker
        if speaker is None:
            return
        frame.text = self._template.format(speaker=speaker, text=frame.text)
        if kind := getattr(frames, "TranscriptionSpeaker", None):  # new in Pipecat 1.19
            vars(frame)["speaker"] = kind(speaker, self._numbers.setdefault(speaker, len(self._numbers) + 1))
