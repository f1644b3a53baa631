"""Parses the command line, and turns faults into one line and an exit status."""

import argparse
import errno
import io
import os
import sys
import warnings
from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from streamdiar.cli.engine_options import add_settings_options
from streamdiar.cli.messages import describe, say
from streamdiar.cli.serve_options import add_serve_options
from streamdiar.errors import StreamdiarError
from streamdiar.results.catalogue import SUFFIXES, TRANSCRIPT_SUFFIXES

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141
BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(suggest_on_error=True, **options)

    def error(self, message: str) -> NoReturn:
        say(f"{message} (see `{self.prog} --help`)")
        sys.exit(MISUSED)


class _Version(argparse.Action):
    def __call__(self, *_: object) -> NoReturn:
        print("streamdiar", import_module("importlib.metadata").version("streamdiar"))
        sys.exit()


def main(argv: list[str] | None = None) -> int:
    _prepare_standard_streams()
    arguments = _parser().parse_args(argv)
    os.environ.update(dict.fromkeys(BLAS_THREADS, "1"))  # the engine's matrices are too small to share out
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            status: int = import_module(f"streamdiar.cli.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except (StreamdiarError, OSError) as error:
        if isinstance(error, OSError) and _is_closed_pipe(error):
            return PIPE_CLOSED
        say(describe(error))
        return FAILED
    except MemoryError:
        say("there is not enough memory for this")
        return FAILED
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    finally:
        _drop_unwritable_output()
    return status


def _is_closed_pipe(error: OSError) -> bool:
    """Windows calls a write to one an invalid argument. It says that of a bad file name too, but gives the name."""
    is_windows_form = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or is_windows_form


def _prepare_standard_streams() -> None:
    """A service may be started without them, and Windows gives a pipe a code page that lacks most names' letters."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")


def _drop_unwritable_output() -> None:
    """Python flushes standard output as it exits, and would complain of a closed pipe or full disk a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="streamdiar", description="Tell who is speaking, as they speak.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")

    _add_stream_options(add_command("stream", "label speakers live, from a microphone, files or standard input"))
    _add_diarize_options(add_command("diarize", "label speakers in whole recordings: files or folders"))
    _add_label_options(add_command("label", "put speakers on a transcript"))
    add_serve_options(add_command("serve", "label speakers for websocket clients, and host a page for browsers"))
    _add_score_options(add_command("score", "measure the diarization error rate of RTTM files against references"))
    add_command("devices", "list microphones")
    return parser


def _add_stream_options(stream: argparse.ArgumentParser) -> None:
    stream.usage = "streamdiar stream [options] [SOURCE ...]"
    stream.epilog = "On a terminal it draws a timeline. With no --out, piped or redirected output is RTTM."
    add = stream.add_argument
    add("sources", nargs="*", metavar="SOURCE", help="a file, mic (the default), mic:ID, or - for raw PCM on stdin")
    add("--demo", action="store_true", help="use the bundled synthetic conversation of three voices")
    add("--realtime", action="store_true", help="read files no faster than they were spoken")
    _add_channels_option(stream)
    add = _add_result_options(stream).add_argument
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


def _add_diarize_options(diarize: argparse.ArgumentParser) -> None:
    diarize.usage = "streamdiar diarize [options] AUDIO ..."
    diarize.epilog = "With no --out, a terminal gets a summary, and piped or redirected output is RTTM."
    diarize.add_argument("audio", nargs="+", type=Path, metavar="AUDIO", help="audio or video, or a folder to search")
    _add_channels_option(diarize)
    _add_result_options(diarize)
    batches = diarize.add_argument_group("batches")
    batches.add_argument("--skip-existing", action="store_true", help="keep the results that are in --out already")
    add = batches.add_mutually_exclusive_group().add_argument
    add("--jobs", type=int, default=1, metavar="N", help="recordings at a time, each on its own core (default: 1)")
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster whose workers see the same paths")
    add_settings_options(diarize, "offline")


def _add_label_options(label: argparse.ArgumentParser) -> None:
    label.usage = "streamdiar label [options] TRANSCRIPT (--audio FILE | --rttm FILE)"
    add = label.add_argument
    add("transcript", type=Path, metavar="TRANSCRIPT", help="JSON of Whisper, faster-whisper or WhisperX; SRT; WebVTT")
    add("--audio", type=Path, metavar="FILE", help="the recording, which is diarized unless --rttm is given too")
    add("--rttm", type=Path, metavar="FILE", help="turns that are known already")
    add("--recording", metavar="NAME", help="which one, if the RTTM file holds several")
    _add_channels_option(label)
    _add_output_options(label, TRANSCRIPT_SUFFIXES, "the transcript's own, or txt on a terminal")
    add_settings_options(label, "offline")


def _add_channels_option(parser: argparse.ArgumentParser) -> None:
    meaning = "diarize each channel by itself, for calls with a side on each; speaker counts are then per channel"
    parser.add_argument("--separate-channels", action="store_true", help=meaning)


def _add_result_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    output = _add_output_options(parser, SUFFIXES, "rttm")
    meaning = "write a clip of each speaker; rename one to name that person with --voices DIR"
    output.add_argument("--save-voices", type=Path, metavar="DIR", help=meaning)
    return output


def _add_output_options(parser: argparse.ArgumentParser, known: Collection[str], usual: str) -> argparse._ArgumentGroup:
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


def _add_score_options(score: argparse.ArgumentParser) -> None:
    add = score.add_argument
    add("reference", type=Path, metavar="REF", help="the true turns: an RTTM file, or a folder of them")
    add("hypothesis", type=Path, metavar="HYP", help="the turns to score, likewise")
    add("--collar", type=float, default=0, metavar="S", help="skip S seconds on each side of a true boundary")
    add("--uem", type=Path, metavar="PATH", help="score only the spans in this UEM file, or folder of them")
    add("--skip-overlap", action="store_true", help="skip times when the reference has two speakers or more")
    add("--json", action="store_true", help="print JSON, with errors in seconds, in place of the table")
