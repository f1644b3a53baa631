"""Telling that a file was cut short. FFmpeg mostly reads such a file to its end without a word."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from av.container import InputContainer

STATE_THEIR_LENGTH = frozenset(["aiff", "au", "caf", "flac", "matroska", "mov"])  # for others, FFmpeg estimates it
SLACK_SECONDS = 0.5
UNKNOWN_WAV_BYTES = 0x7FFF0000  # programs that write to a pipe put this much or more in the header
LONGEST_OGG_PAGE = 65_307
LAST_OGG_PAGE = 0b100


def container_kind(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def is_cut_short(path: Path, container: InputContainer, reached: float) -> bool:
    """`reached` is the time at which the last packet of any of its streams ended."""
    kind = container_kind(container)
    if kind == "wav" and path.is_file():
        header = _read(path, 0, 8)
        stated = int.from_bytes(header[4:], "little")
        return header.startswith(b"RIFF") and path.stat().st_size < stated < UNKNOWN_WAV_BYTES
    if kind == "ogg" and path.is_file():
        tail = _read(path, max(0, path.stat().st_size - LONGEST_OGG_PAGE), LONGEST_OGG_PAGE)
        page = tail[tail.rfind(b"OggS\0") :]
        if len(page) < 27:
            return True
        body = 27 + page[26]  # after the header and its table of segment lengths
        return not page[5] & LAST_OGG_PAGE or len(page) < body + sum(page[27:body])
    has_xing_header = kind == "mp3" and bool(container.start_time)  # which is where the encoder's delay is stated
    return (kind in STATE_THEIR_LENGTH or has_xing_header) and reached < (container.duration or 0) / 1e6 - SLACK_SECONDS


def lacks_index(path: Path) -> bool:
    """Whether a file that FFmpeg refused is an MP4 or M4A, whose index is written last."""
    return path.is_file() and _read(path, 4, 4) == b"ftyp"


def _read(path: Path, start: int, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(count)
