"""The options of `streamdiar transcribe`."""

import argparse
from pathlib import Path

from streamdiar.cli.engine_options import add_settings_options
from streamdiar.cli.options import Wildcards, add_output_options, add_recording_options
from streamdiar.results.catalogue import TRANSCRIPT_SUFFIXES
from streamdiar.transcripts import DEFAULT_WHISPER


def add_options(transcribe: argparse.ArgumentParser) -> None:
    transcribe.usage = "streamdiar transcribe [options] AUDIO ..."
    add = transcribe.add_argument
    add("audio", nargs="+", type=Path, action=Wildcards, metavar="AUDIO", help="audio or video, or a folder to search")
    models = f"tiny, base, small, medium, turbo, or a converted model's folder (default: {DEFAULT_WHISPER})"
    add("--whisper", default=DEFAULT_WHISPER, metavar="NAME_OR_FOLDER", help=models)
    add("--language", type=str.lower, metavar="CODE", help="such as en or de (default: detect it in each recording)")
    add_recording_options(transcribe)
    output = add_output_options(transcribe, TRANSCRIPT_SUFFIXES, "txt, and with --out json too")
    output.add_argument("--skip-existing", action="store_true", help="keep the transcripts that are in --out already")
    add_settings_options(transcribe, "offline")
