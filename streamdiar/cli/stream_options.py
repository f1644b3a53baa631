"""The options of `streamdiar stream`."""

import argparse
from pathlib import Path

from streamdiar.cli.engine_options import add_settings_options
from streamdiar.cli.options import Wildcards, add_recording_options, add_result_options


def add_options(stream: argparse.ArgumentParser) -> None:
    stream.usage = "streamdiar stream [options] [SOURCE ...]"
    stream.epilog = "On a terminal it draws a timeline. With no --out, piped or redirected output is RTTM."
    add = stream.add_argument
    meaning = "a file, mic (the default), mic:ID, or - for raw PCM on stdin"
    add("sources", nargs="*", action=Wildcards, metavar="SOURCE", help=meaning)
    add("--demo", action="store_true", help="use the bundled synthetic conversation of three voices")
    add("--realtime", action="store_true", help="read files no faster than they were spoken")
    add_recording_options(stream)
    add = add_result_options(stream).add_argument
    add("--save-audio", action="store_true", help="also keep microphone or standard input as DIR/<stem>.flac")
    pcm = stream.add_argument_group("raw PCM on standard input")
    pcm.add_argument("--rate", type=int, default=16_000, metavar="HZ", help="sample rate (default: 16000)")
    pcm.add_argument("--channels", type=int, default=1, metavar="N", help="interleaved channels (default: 1)")
    pcm.add_argument(
        "--encoding", choices=("s16le", "s32le", "f32le", "mulaw", "alaw"), default="s16le", help="(default: s16le)"
    )
    remote = stream.add_argument_group("on a server")
    remote.add_argument("--server", metavar="URL", help="let `streamdiar serve` at ws://HOST:PORT do the work")
    remote.add_argument("--token-file", type=Path, metavar="PATH", help="a file that holds the server's token")
    add_settings_options(stream, "live")
