"""What a client must be able to send again: the last checkpoint, and the audio and calls since then. No I/O."""

from dataclasses import dataclass, field

from streamdiar.server.messages import Checkpoint

FRAME_BYTES = 1 << 16


@dataclass
class Place:
    """In a stream: after so many bytes of audio, and so many calls."""

    offset: int = 0
    calls: int = 0


@dataclass
class Outbox:
    checkpoint: str | None = None
    start: Place = field(default_factory=Place)
    audio: bytearray = field(default_factory=bytearray)
    calls: list[tuple[int, str]] = field(default_factory=list)  # each with the offset at which it was made

    def add_call(self, text: str) -> int:
        """Gives its number."""
        self.calls.append((self.start.offset + len(self.audio), text))
        return self.start.calls + len(self.calls)

    def keep(self, checkpoint: Checkpoint, text: str) -> None:
        del self.audio[: checkpoint.offset - self.start.offset]
        del self.calls[: checkpoint.calls - self.start.calls]
        self.checkpoint, self.start = text, Place(checkpoint.offset, checkpoint.calls)

    def next_frame(self, sent: Place) -> bytearray | str | None:
        """What follows `sent`, which is moved past it."""
        first, index = sent.offset - self.start.offset, sent.calls - self.start.calls
        offset, call = self.calls[index] if index < len(self.calls) else (sent.offset + FRAME_BYTES, None)
        if frame := self.audio[first : first + min(FRAME_BYTES, offset - sent.offset)]:
            sent.offset += len(frame)
            return frame
        sent.calls += call is not None
        return call
