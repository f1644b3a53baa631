"""One sound track of a file, decoded onto the file's clock."""

from collections.abc import Callable, Generator, Iterator
from itertools import chain, islice
from typing import NamedTuple, SupportsFloat

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from streamdiar.audio.gaps import LONGEST_GAP_SECONDS, GapFinder
from streamdiar.audio.spans import Span
from streamdiar.audio.truncation import container_kind, is_cut_short

LONGEST_PACKET_SECONDS = 10
MOST_PACKETS_OF_OGG_PAGE = 255

type Sound = av.AudioFrame | float
"""A frame, or so many seconds of silence."""


class _Decoded(NamedTuple):
    frame: av.AudioFrame
    time: float | None  # as the container states it
    lost: float | None  # the seconds of packets before it that would not decode, if there were any


class Track:
    """It reads as far as its first frame at once: a header need not know the form of sound that starts late."""

    def __init__(self, span: Span, container: InputContainer, index: int) -> None:
        self._span, self._container, self._stream = span, container, container.streams.audio[index]
        self._kind, self._reached = container_kind(container), 0.0
        self._fault: av.FFmpegError | None = None  # the latest, until something after it decodes
        self._decoded = self._decode()
        has_clock = _has_clock(container)
        ahead = list(islice(self._decoded, MOST_PACKETS_OF_OGG_PAGE + 1 if has_clock and self._kind == "ogg" else 1))
        if self._fault and not ahead:
            raise self._fault
        self._ahead = _timed_by_last(ahead)
        form = ahead[0].frame if ahead else self._stream.cctx
        self.rate, self.layout, self.start = form.rate, form.layout, 0.0
        if has_clock and ahead and (first := self._ahead[0]).time is not None:
            late = first.time - (first.lost or 0) - (container.start_time or 0) / av.time_base
            self.start = min(max(0, late), LONGEST_GAP_SECONDS)

    def sounds(self, now: float, warn: Callable[[str], None], *, is_last: bool) -> Generator[Sound, None, float]:
        """From the time `now` to the one that is returned. `warn` is given sentences that lack the file's name."""
        gaps = GapFinder(self._kind)
        yield self.start
        now += self.start
        for frame, time, lost in chain(self._ahead, self._decoded):
            if lost is not None:
                warn(f"is damaged at {now:.1f} s; that is left silent")
                yield lost
                now += lost
            if missing := gaps.missing_before(time, now):
                warn(f"lacks {missing:.1f} s of sound at {now:.1f} s; that is left silent")
                yield missing
            yield frame
            now += missing + frame.samples / frame.rate
        if is_last and (self._fault or is_cut_short(self._span, self._container, self._stream, self._reached)):
            warn(f"seems to be truncated: its sound ends at {now:.1f} s")
        return now

    def _decode(self) -> Iterator[_Decoded]:
        own, lost = self._stream, None
        if self._kind == "mov":  # whose index lets FFmpeg pass over the picture unread
            for stream in self._container.streams:
                stream.discard = Discard.default if stream is own else Discard.all
        try:
            for packet in self._container.demux():
                duration = packet.duration or 0
                self._reached = max(self._reached, _seconds((packet.pts or 0) + duration, packet.time_base))
                if packet.stream is not own:
                    continue
                try:
                    frames = own.decode(packet)
                except av.FFmpegError as error:  # decoders have many codes for bad data: AAC's include EPERM
                    self._fault = error
                    lost = (lost or 0) + min(max(0, _seconds(duration, packet.time_base)), LONGEST_PACKET_SECONDS)
                    continue
                for frame in frames:
                    yield _Decoded(frame, frame.time, lost)
                    self._fault = lost = None
        except (av.InvalidDataError, av.EOFError) as error:
            self._fault = error


def _has_clock(container: InputContainer) -> bool:
    """Whether there is a picture or another track to keep time with. Sound alone starts at its first sample."""
    moving = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    return len(moving) + len(container.streams.audio) > 1


def _timed_by_last(decoded: list[_Decoded]) -> list[_Decoded]:
    """FFmpeg counts the first page of Vorbis from zero, however late it comes."""
    if len(decoded) < 2 or (time := decoded[-1].time) is None:
        return decoded
    start = time - sum(item.frame.samples / item.frame.rate + (item.lost or 0) for item in decoded[:-1])
    return [decoded[0]._replace(time=start), *(item._replace(time=None) for item in decoded[1:])]


def _seconds(ticks: int, time_base: SupportsFloat | None) -> float:
    return ticks * float(time_base or 0)
