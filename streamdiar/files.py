"""Reading text files, and naming and writing finished ones."""

import io
import ntpath
import os
import re
import shutil
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from streamdiar.errors import StreamdiarError

MOST_TEXT_MEGABYTES = 64  # a million RTTM lines, or some 40 hours of Whisper's JSON with word times
MOST_LINES = 4_000_000  # more than subtitles of that size have; shorter lines would cost gigabytes to hold
LATEST_SECONDS = 1e10  # admits Unix times; far beyond it, floats lose the milliseconds
BROKEN = "\N{REPLACEMENT CHARACTER}"


def read_text(path: Path, encoding: str | None = None) -> str:
    """With no byte-order mark, and every line end as a line feed. With no `encoding`, a guess gives a warning."""
    with path.open("rb") as file:
        data = file.read(MOST_TEXT_MEGABYTES * 10**6 + 1)
    if len(data) > MOST_TEXT_MEGABYTES * 10**6:
        raise StreamdiarError(f"{path} is over {MOST_TEXT_MEGABYTES} MB, the limit for a text file")
    if not encoding:
        data = _mended(path, data)
        encoding = _detect_encoding(path, data)
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")
    except LookupError as error:
        raise StreamdiarError(f"{encoding!r} is not the name of an encoding, such as utf-8 or cp1252") from error
    except UnicodeError as error:
        raise StreamdiarError(f"{path} is not {encoding} text: {error}") from error


def split_lines(text: str, path: Path) -> list[str]:
    if text.count("\n") > MOST_LINES:
        raise StreamdiarError(f"{path} has over {MOST_LINES:,} lines, which is the limit")
    return text.split("\n")


def _mended(path: Path, data: bytes) -> bytes:
    """whisper.cpp cuts some characters of UTF-8 in two. Taking that for a code page would garble all the others."""
    text = data.decode(errors="replace")
    broken = text.count(BROKEN) - data.count(BROKEN.encode())
    whole = len(text) - len(text.encode("ascii", "ignore")) - broken
    if not 0 < broken < whole or b"\0" in data:  # UTF-16 has zeros
        return data
    warnings.warn(f"{path} is read as UTF-8, in which some of its characters are broken", stacklevel=1)
    return text.encode()


def _detect_encoding(path: Path, data: bytes) -> str:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    encoding = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1, prefer_superset=False)["encoding"]
    encoding = encoding or "utf-8"
    if not encoding.lower().startswith(("ascii", "utf")):  # these prove themselves; a code page fits any bytes
        warnings.warn(f"{path} is read as {encoding}, which is a guess: --encoding names another", stacklevel=1)
    return encoding


def write_atomically(path: Path, content: bytes) -> None:
    """A reader finds the whole of the new file or the whole of the old, whatever happens meanwhile."""
    if os.path.exists(path) and not os.path.isfile(path):
        path.write_bytes(content)  # a device or a pipe must not be replaced
        return
    partial = _scratch_file(path.parent)
    try:
        with partial.open("xb") as file:
            with suppress(OSError):  # there may be no old file, or no permissions on this disk
                shutil.copymode(path, partial)  # what was private stays so
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise StreamdiarError(f"cannot write {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)


def make_writable_folder(folder: Path) -> None:
    """Only writing proves it: permissions say nothing of a read-only disk, a network share or Windows's lists."""
    probe = _scratch_file(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise StreamdiarError(f"cannot write in {folder}: {error.strerror}") from error


def refuse_inputs(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Raise if an output is one of the inputs, under any name."""
    protected = {_identity(path) for path in inputs if path and os.path.exists(path)}
    for path in outputs:
        if os.path.exists(path) and _identity(path) in protected:
            raise StreamdiarError(f"{path} is an input, and will not be overwritten: write somewhere else")


def safe_name(name: str) -> str:
    """A stem that every system allows, with percent escapes: `a%3Ab` for a:b, and `%4EUL` for NUL."""

    def escape(match: re.Match[str]) -> str:
        return f"%{ord(match[0]):02X}"

    stem = re.sub(r'^\.|[\\/:*?"<>|\0-\x1f]|%(?=[0-9A-Fa-f]{2})', escape, name)
    return re.sub("^.", escape, stem) if ntpath.isreserved(f"{stem}.wav") else stem


def name_of(stem: str) -> str:
    """The name that `safe_name` made this stem from. Any other stem is itself a name."""
    return unquote(stem) if safe_name(unquote(stem)) == stem else stem


def _scratch_file(folder: Path) -> Path:
    return folder / f".streamdiar-{os.urandom(8).hex()}.part"


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
