"""Which recording each result in a folder is of, and whether it was finished."""

import hashlib
import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from streamdiar.files import make_writable_folder, write_atomically

FOLDER = ".streamdiar"
SAMPLED_BLOCKS, BLOCK_BYTES = 32, 1 << 14


class _Entry(msgspec.Struct):
    format: Literal[1]
    recordings: dict[str, str | None]  # for each result's suffix: a fingerprint, or None while it is unfinished


@dataclass(frozen=True)
class Ledger:
    """Of the results that are called `name` in `folder`."""

    folder: Path
    name: str

    def note(self, suffixes: Collection[str], recording: str | None) -> None:
        """Call it with None before the results are written, and with the recording's fingerprint after."""
        make_writable_folder(self._path.parent)
        entry = _Entry(1, self._read() | dict.fromkeys(suffixes, recording))
        write_atomically(self._path, msgspec.json.encode(entry))

    def has_finished(self, suffixes: Collection[str], recording: Path, kind: str = "") -> bool:
        """Results of another `kind` than turns were noted with it before the fingerprint."""
        if not all(os.path.isfile(self.folder / (self.name + suffix)) for suffix in suffixes):
            return False
        if not os.path.lexists(self._path):
            return not kind  # release 0.1.0 kept no ledger, and took all turns for finished ones
        known, wanted = self._read(), fingerprint(recording)
        return wanted is not None and all(known.get(suffix) == kind + wanted for suffix in suffixes)

    @property
    def _path(self) -> Path:
        return self.folder / FOLDER / f"{self.name}.of"  # no longer than a result's name, and no `*.json` finds it

    def _read(self) -> dict[str, str | None]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=_Entry).recordings
        except FileNotFoundError, UnicodeError, msgspec.DecodeError:
            return {}


def fingerprint(recording: Path) -> str | None:
    """Of a file's size and of blocks from all over it: quick for any size, and the same after a move or a copy."""
    if os.path.isfile(recording):  # reading a pipe would use it up
        with suppress(OSError), recording.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            digest = hashlib.sha256(size.to_bytes(8))
            for block in range(SAMPLED_BLOCKS):
                file.seek(max(0, size - BLOCK_BYTES) * block // (SAMPLED_BLOCKS - 1))
                digest.update(file.read(BLOCK_BYTES))
            return digest.hexdigest()
    return None
