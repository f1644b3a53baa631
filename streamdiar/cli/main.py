"""Parses the command line, and turns faults into one line and an exit status."""

import argparse
import os
import sys
import warnings
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from streamdiar.cli.messages import describe, say
from streamdiar.errors import StreamdiarError
from streamdiar.settings import LIVE_METHODS, Mode, Settings

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141
EVERYDAY_SETTINGS = (
    "latency",
    "speakers",
    "min_speakers",
    "max_speakers",
    "voices",
    "method",
    "model",
    "activity",
    "activity_model",
    "context",
    "threads",
)
BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"{message} (see `{self.prog} --help`)")
        sys.exit(MISUSED)


class _Version(argparse.Action):
    def __call__(self, *_: object) -> NoReturn:
        print("streamdiar", import_module("importlib.metadata").version("streamdiar"))
        sys.exit()


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    os.environ.update(dict.fromkeys(BLAS_THREADS, "1"))  # the engine's matrices are too small to share out
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            status: int = import_module(f"streamdiar.cli.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        return PIPE_CLOSED
    except (StreamdiarError, OSError) as error:
        say(describe(error))
        return FAILED
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    finally:
        _drop_unwritable_output()
    return status


def _drop_unwritable_output() -> None:
    """Python flushes standard output as it exits, and would complain of a closed pipe or full disk a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def add_settings_options(parser: argparse.ArgumentParser, mode: Mode) -> None:
    """An option for each field of `Settings` that has an effect in that mode."""
    parser.set_defaults(mode=mode)
    engine = parser.add_argument_group("engine", "Times are in seconds.")
    tuning = parser.add_argument_group("fine tuning")
    for setting in fields(Settings):
        rules = setting.metadata
        if rules.get("mode", mode) != mode:
            continue
        choices = LIVE_METHODS if (setting.name, mode) == ("method", "live") else rules.get("choices")
        usual = rules.get("usual", setting.default)
        (engine if setting.name in EVERYDAY_SETTINGS else tuning).add_argument(
            f"--{setting.name.replace('_', '-')}",
            type=rules["type"],
            default=setting.default,
            choices=rules.get("choices"),
            metavar="|".join(choices) if choices else {int: "N", float: "X", str: "PATH"}[rules["type"]],
            help=rules["help"] + ("" if usual is None else f" (default: {usual})"),
        )


def settings_from(arguments: argparse.Namespace) -> Settings:
    """The checked settings of a command that has `add_settings_options`."""
    given = {setting.name: getattr(arguments, setting.name, setting.default) for setting in fields(Settings)}
    return Settings.for_mode(arguments.mode, None, given)


def _parser() -> argparse.ArgumentParser:
    from streamdiar.cli.serve_options import add_serve_options  # which imports this module

    parser = _Parser(prog="streamdiar", description="Tell who is speaking, as they speak.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")

    _add_stream_options(add_command("stream", "label speakers live, from a microphone, files or standard input"))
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
    add("--out", type=Path, metavar="DIR", help="write DIR/<stem>.rttm for each source, as it goes")
    add("--save-audio", action="store_true", help="also keep microphone or standard input as DIR/<stem>.flac")
    add("--realtime", action="store_true", help="read files no faster than they were spoken")
    pcm = stream.add_argument_group("raw PCM on standard input")
    pcm.add_argument("--rate", type=int, default=16_000, metavar="HZ", help="sample rate (default: 16000)")
    pcm.add_argument("--channels", type=int, default=1, metavar="N", help="interleaved channels (default: 1)")
    pcm.add_argument("--encoding", choices=("s16le", "s32le", "f32le"), default="s16le", help="(default: s16le)")
    remote = stream.add_argument_group("on a server")
    remote.add_argument("--server", metavar="URL", help="let `streamdiar serve` at ws://HOST:PORT do the work")
    remote.add_argument("--token-file", type=Path, metavar="PATH", help="a file that holds the server's token")
    add_settings_options(stream, "live")


def _add_score_options(score: argparse.ArgumentParser) -> None:
    add = score.add_argument
    add("reference", type=Path, metavar="REF", help="the true turns: an RTTM file, or a folder of them")
    add("hypothesis", type=Path, metavar="HYP", help="the turns to score, likewise")
    add("--collar", type=float, default=0, metavar="S", help="skip S seconds on each side of a true boundary")
    add("--uem", type=Path, metavar="PATH", help="score only the spans in this UEM file, or folder of them")
    add("--skip-overlap", action="store_true", help="skip times when the reference has two speakers or more")
    add("--json", action="store_true", help="print JSON, with errors in seconds, in place of the table")
