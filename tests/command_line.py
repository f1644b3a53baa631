"""Running streamdiar as its users do."""

import contextlib
import io
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from unittest import mock

import pytest

from streamdiar.cli.main import main

COMMAND = [sys.executable, "-m", "streamdiar"]
PATIENCE_SECONDS = 60
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


@dataclass
class Result:
    status: int
    out: str
    err: str

    def failed_with(self, *phrases):
        assert self.status != 0
        assert self.err.startswith("streamdiar: ") and self.err.count("\n") == 1, self.err
        for phrase in phrases:
            assert phrase in self.err


def run(*arguments, stdin=b""):
    """In this process, which spares a test the start-up."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with mock.patch.multiple(sys, stdin=io.TextIOWrapper(io.BytesIO(stdin)), stdout=out, stderr=err):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
    return Result(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


@contextlib.contextmanager
def started(*arguments, command=COMMAND, **options):
    options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
    with subprocess.Popen([*command, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def outcome(process):
    out, err = process.communicate(timeout=PATIENCE_SECONDS)
    return Result(process.returncode, (out or b"").decode(), (err or b"").decode())


def run_process(*arguments, **options):
    with started(*arguments, **options) as process:
        return outcome(process)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def labelled_until(rttm):
    rows = [line.split() for line in rttm.splitlines()]
    return max((float(row[3]) + float(row[4]) for row in rows), default=0)
