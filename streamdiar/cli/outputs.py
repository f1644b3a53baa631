"""Where results go."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from streamdiar.batch.ledger import Ledger
from streamdiar.cli.backups import write_file
from streamdiar.cli.messages import printable, say
from streamdiar.errors import StreamdiarError
from streamdiar.files import make_writable_folder, refuse_inputs
from streamdiar.results.catalogue import SUFFIXES, check_installed
from streamdiar.results.records import JsonLinesWriter
from streamdiar.results.rttm import RttmWriter

LIVE_WRITERS: dict[str, type[RttmWriter | JsonLinesWriter]] = {"rttm": RttmWriter, "jsonl": JsonLinesWriter}


@dataclass(frozen=True)
class Destination:
    """Files in `folder`, or standard output. There are no formats if a terminal is all that there is."""

    folder: Path | None
    suffixes: dict[str, str]  # of each format that is wanted
    voices: Path | None = None

    @classmethod
    def chosen(
        cls, arguments: Namespace, usual: str = "rttm", known: Mapping[str, str] = SUFFIXES, on_terminal: str = ""
    ) -> Self:
        default = usual if arguments.out or not sys.stdout.isatty() else on_terminal
        formats = arguments.formats or ([default] if default else [])
        check_installed(formats)
        return cls(arguments.out, {name: known[name] for name in formats}, getattr(arguments, "save_voices", None))

    def prepare(self, names: Sequence[str], inputs: Iterable[Path]) -> None:
        """Make the folders. Whatever can be seen to go wrong is refused now, before the work."""
        if self.folder:
            refuse_inputs((path for name in names for path in self.paths(name).values()), inputs)
        elif len(self.suffixes) > 1:
            raise StreamdiarError("standard output takes one format: give --out DIR for several")
        elif len(names) > 1 and (whole := self.suffixes.keys() - LIVE_WRITERS.keys()):
            raise StreamdiarError(f"{whole.pop()} holds one recording: give --out DIR for several")
        elif sys.stdout.isatty() and (unreadable := self.suffixes.keys() & {"png", "svg", "html"}):
            raise StreamdiarError(f"{unreadable.pop()} is not for a terminal: give --out DIR")
        for option, folder in (("--out", self.folder), ("--save-voices", self.voices)):
            if folder:
                if folder.is_file():
                    raise StreamdiarError(f"{option} names a folder, and {folder} is a file")
                make_writable_folder(folder)

    def paths(self, name: str) -> dict[str, Path]:
        return {form: self.folder / (name + suffix) for form, suffix in self.suffixes.items() if self.folder}

    def holds(self, name: str) -> bool:
        """Whether a live stream has been kept under this name, in any format."""
        suffixes = *SUFFIXES.values(), ".flac"
        return any((self.folder / (name + suffix)).exists() for suffix in suffixes if self.folder)

    def has_finished(self, name: str, recording: Path, kind: str = "") -> bool:
        return bool(self.folder and Ledger(self.folder, name).has_finished(self.suffixes.values(), recording, kind))

    def note(self, name: str, recording: str | None) -> None:
        """That these results are being written or, given a fingerprint, that they are that recording's, and whole."""
        if self.folder:
            Ledger(self.folder, name).note(self.suffixes.values(), recording)

    def write(self, name: str, form: str, content: bytes) -> None:
        if self.folder:
            write_file(self.paths(name)[form], content)
        elif sys.stdout.isatty():
            print(*map(printable, content.decode().expandtabs().splitlines()), sep="\n")
        else:
            sys.stdout.buffer.write(content)
            sys.stdout.flush()

    def save_voices(self, name: str, clips: Mapping[str, bytes | None]) -> None:
        for speaker, clip in clips.items():
            from streamdiar.speakers.clips import save_clip  # and with it the engine, which `label --rttm` can spare

            if clip is None:
                say(f"{speaker} of {name} speaks alone too briefly for a clip")
            elif self.voices and (path := save_clip(self.voices, speaker, clip)):
                say(f"saved {speaker} of {name} as {path}")
