"""The options of `streamdiar label`."""

import argparse
from pathlib import Path

from streamdiar.cli.engine_options import add_settings_options
from streamdiar.cli.options import add_encoding_option, add_output_options, add_recording_options
from streamdiar.results.catalogue import TRANSCRIPT_SUFFIXES


def add_options(label: argparse.ArgumentParser) -> None:
    label.usage = "streamdiar label [options] TRANSCRIPT (--audio FILE | --rttm FILE)"
    add = label.add_argument
    add("transcript", type=Path, metavar="TRANSCRIPT", help="a recogniser's JSON, SRT or WebVTT")
    add("--audio", type=Path, metavar="FILE", help="the recording, which is diarized unless --rttm is given too")
    add("--rttm", type=Path, metavar="FILE", help="turns that are known already")
    add("--recording", metavar="NAME", help="which one, if the RTTM file holds several")
    add_encoding_option(label)
    add_recording_options(label)
    add_output_options(label, TRANSCRIPT_SUFFIXES, "the transcript's own, or txt on a terminal")
    add_settings_options(label, "offline")
