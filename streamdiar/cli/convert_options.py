"""The options of `streamdiar convert`."""

import argparse
from pathlib import Path

from streamdiar.cli.options import add_encoding_option, add_output_options, add_track_option
from streamdiar.results.catalogue import SUFFIXES, TRANSCRIPT_SUFFIXES


def add_options(convert: argparse.ArgumentParser) -> None:
    convert.usage = "streamdiar convert [options] RESULT"
    add = convert.add_argument
    add("result", type=Path, metavar="RESULT", help="JSON, JSON Lines, RTTM, a labelled transcript or a saved report")
    meaning = "give a speaker a name, and two speakers one name to merge them; may be repeated"
    add("--rename", action="append", default=[], metavar="OLD=NEW", help=meaning)
    add("--exclusive", action="store_true", help="cut turns so that one person speaks at a time")
    add("--turns-only", action="store_true", help="leave out a transcript's words")
    add("--recording", metavar="NAME", help="only this one, if the file holds several")
    add("--audio", type=Path, metavar="FILE", help="the recording, for its length and its sound")
    add_track_option(convert)
    add_encoding_option(convert)
    add = add_output_options(convert, SUFFIXES | TRANSCRIPT_SUFFIXES, "the file's own").add_argument
    add("--save-voices", type=Path, metavar="DIR", help="write a clip of each speaker, for --voices DIR; needs --audio")
    meaning = "write the recording once for each speaker, silent outside their turns; needs --audio"
    add("--speaker-audio", type=Path, metavar="DIR", help=meaning)
