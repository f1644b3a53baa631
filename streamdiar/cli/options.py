"""Options that several commands share."""

import argparse
import glob
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from streamdiar.results.catalogue import SUFFIXES


class Wildcards(argparse.Action):
    """For a list of files. Windows's shells leave `*` and `?` to the program."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, given: Any, *_: Any) -> None:
        setattr(namespace, self.dest, [type(item)(path) for item in given for path in _matches(os.fspath(item))])


def _matches(pattern: str) -> list[str]:
    if os.path.lexists(pattern):
        return [pattern]
    return sorted(glob.glob(pattern.replace("[", "[[]"))) or [pattern]  # brackets are common in recordings' names


def add_track_option(parser: argparse.ArgumentParser) -> None:
    meaning = "use only this sound track of a file, counting from 1 (default: mix them all)"
    parser.add_argument("--track", type=int, metavar="N", help=meaning)


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    add_track_option(parser)
    meaning = "diarize each channel by itself, for calls with a side on each; speaker counts are then per channel"
    parser.add_argument("--separate-channels", action="store_true", help=meaning)


def add_encoding_option(parser: argparse.ArgumentParser) -> None:
    meaning = "the encoding of the text that is read, such as utf-8 or cp1252 (default: detect it)"
    parser.add_argument("--encoding", metavar="NAME", help=meaning)


def add_result_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    output = add_output_options(parser, SUFFIXES, "rttm")
    meaning = "write a clip of each speaker; rename one to name that person with --voices DIR"
    output.add_argument("--save-voices", type=Path, metavar="DIR", help=meaning)
    return output


def add_output_options(parser: argparse.ArgumentParser, known: Collection[str], usual: str) -> argparse._ArgumentGroup:
    def formats(text: str) -> list[str]:
        names = [name.strip().lower() for name in text.split(",")]
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return names

    output = parser.add_argument_group("output")
    output.add_argument("--out", type=Path, metavar="DIR", help="write DIR/<stem>.<format>, not standard output")
    meaning = f"one or more of {', '.join(known)} (default: {usual})"
    output.add_argument("--format", dest="formats", action="extend", type=formats, metavar="F[,F]", help=meaning)
    return output
