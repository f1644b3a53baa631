"""Telling that a file was cut short. FFmpeg mostly reads such a file to its end without a word."""

from av import AudioStream, time_base
from av.container import InputContainer

from streamdiar.audio.spans import Span

STATE_THEIR_LENGTH = frozenset(["aiff", "au", "caf", "flac", "matroska", "mp3"])
SLACK_SECONDS = 0.5
UNKNOWN_WAV_BYTES = 0x7FFF0000  # programs that write to a pipe put this much or more in the header
LONGEST_OGG_PAGE = 65_307
LAST_OGG_PAGE = 0b100


def container_kind(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def is_cut_short(span: Span, container: InputContainer, stream: AudioStream, reached: float) -> bool:
    """`reached` is the time at which the last packet that was read ended."""
    kind = container_kind(container)
    if kind == "wav":
        header = span.read(0, 8)
        return header.startswith(b"RIFF") and span.size < int.from_bytes(header[4:], "little") < UNKNOWN_WAV_BYTES
    if kind == "ogg" and span.size:
        tail = span.read(max(0, span.size - LONGEST_OGG_PAGE), LONGEST_OGG_PAGE)
        page = tail[tail.rfind(b"OggS\0") :]
        if len(page) < 27:
            return True
        body = 27 + page[26]  # after the header and its table of segment lengths
        return not page[5] & LAST_OGG_PAGE or len(page) < body + sum(page[27:body])
    if kind == "mov" and span.size and (index := stream.index_entries):
        last = index[len(index) - 1]
        return last.pos + last.size > span.size
    is_stated = kind in STATE_THEIR_LENGTH and container.duration_estimation_method != "bitrate"
    return is_stated and reached < (container.duration or 0) / time_base - SLACK_SECONDS


def lacks_index(span: Span) -> bool:
    """Whether a file that FFmpeg refused is an MP4 or M4A, whose index is written last."""
    return span.read(4, 4) == b"ftyp"
