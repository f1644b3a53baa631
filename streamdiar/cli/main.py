"""Parses the command line, and turns faults into one line and an exit status."""

import argparse
import errno
import io
import os
import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NoReturn

from streamdiar.cli.messages import FAILED, INTERRUPTED, MISUSED, PIPE_CLOSED, describe, say
from streamdiar.errors import StreamdiarError

COMMANDS = {
    "stream": "label speakers live, from a microphone, files or standard input",
    "diarize": "label speakers in whole recordings: files or folders",
    "transcribe": "write who said what in recordings, with Whisper",
    "label": "put speakers on a transcript",
    "convert": "correct a result or a transcript, and write it in other formats",
    "serve": "label speakers for websocket clients, and host a page for browsers",
    "score": "measure the diarization error rate of RTTM files against references",
    "models": "list the models that are here, or download them ahead of time",
    "devices": "list microphones",
}
"""`<command>.py` has its `run`. `<command>_options.py` has its `add_options`, and imports nothing slow."""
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
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        if find_spec(options := f"streamdiar.cli.{name}_options"):
            import_module(options).add_options(command)
    return parser
