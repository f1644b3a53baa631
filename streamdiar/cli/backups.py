"""A command never loses a file: one whose content would change is first kept as a numbered backup."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from streamdiar.cli.messages import say
from streamdiar.errors import StreamdiarError
from streamdiar.files import write_atomically


def write_file(path: Path, content: bytes) -> None:
    if os.path.isfile(path) and (path.stat().st_size != len(content) or path.read_bytes() != content):
        _back_up(path)
    write_atomically(path, content)


class GrowingFile:
    """A file that is written bit by bit. An earlier one stays as it is for as long as the two agree."""

    def __init__(self, path: Path) -> None:
        self._path, self._agrees = path, os.path.isfile(path)
        self._file = path.open("r+b" if self._agrees else "wb")

    def write(self, data: bytes) -> None:
        if self._agrees:
            agreed = self._file.tell()
            if self._file.read(len(data)) == data:
                return
            self._part_at(agreed)
        self._file.write(data)

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        with self._file:
            if self._agrees and self._file.tell() < os.fstat(self._file.fileno()).st_size:
                self._part_at(self._file.tell())

    def _part_at(self, position: int) -> None:
        _back_up(self._path)
        self._agrees = False
        self._file.truncate(self._file.seek(position))


def _back_up(path: Path) -> None:
    """A copy, so that the file itself is there at every moment."""
    try:
        backup = _next_backup(path)
        with path.open("rb") as old, backup.open("xb") as copy:
            try:
                with suppress(OSError):  # not every disk has permissions
                    shutil.copymode(path, backup)
                shutil.copyfileobj(old, copy)
                copy.flush()
                os.fsync(copy.fileno())
            except BaseException:
                with suppress(OSError):
                    backup.unlink()
                raise
    except OSError as error:
        raise StreamdiarError(f"cannot keep a backup of {path}, so it stays as it is: {error.strerror}") from error
    say(f"kept the earlier {path} as {backup.name}")


def _next_backup(path: Path) -> Path:
    """As in GNU's tools, the highest number is the newest, whichever have been deleted."""
    pattern = re.compile(rf"{re.escape(path.name)}\.~([0-9]+)~", re.IGNORECASE)  # some disks ignore case
    numbers = (int(match[1]) for name in os.listdir(path.parent) if (match := pattern.fullmatch(name)))
    return path.with_name(f"{path.name}.~{max(numbers, default=0) + 1}~")
