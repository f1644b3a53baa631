"""The options of `streamdiar score`."""

import argparse
from pathlib import Path

from streamdiar.cli.options import add_encoding_option


def add_options(score: argparse.ArgumentParser) -> None:
    add = score.add_argument
    add("reference", type=Path, metavar="REF", help="the true turns: an RTTM file, or a folder of them")
    add("hypothesis", type=Path, metavar="HYP", help="the turns to score, likewise")
    add("--collar", type=float, default=0, metavar="S", help="skip S seconds on each side of a true boundary")
    add("--uem", type=Path, metavar="PATH", help="score only the spans in this UEM file, or folder of them")
    add("--skip-overlap", action="store_true", help="skip times when the reference has two speakers or more")
    add("--json", action="store_true", help="print JSON, with errors in seconds, in place of the table")
    add_encoding_option(score)
