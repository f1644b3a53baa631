"""The options of `streamdiar diarize`."""

import argparse
from pathlib import Path

from streamdiar.cli.engine_options import add_settings_options
from streamdiar.cli.options import Wildcards, add_recording_options, add_result_options


def add_options(diarize: argparse.ArgumentParser) -> None:
    diarize.usage = "streamdiar diarize [options] AUDIO ..."
    diarize.epilog = "With no --out, a terminal gets a summary, and piped or redirected output is RTTM."
    meaning = "audio or video, or a folder to search"
    diarize.add_argument("audio", nargs="+", type=Path, action=Wildcards, metavar="AUDIO", help=meaning)
    add_recording_options(diarize)
    add_result_options(diarize)
    batches = diarize.add_argument_group("batches")
    batches.add_argument("--skip-existing", action="store_true", help="keep the results that are in --out already")
    add = batches.add_mutually_exclusive_group().add_argument
    add("--jobs", type=int, default=1, metavar="N", help="recordings at a time, which share the cores (default: 1)")
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster whose workers see the same paths")
    add_settings_options(diarize, "offline")
