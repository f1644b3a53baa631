"""Runs a command and measures it, and describes the machine. For Linux and macOS."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from streamdiar import StreamdiarError


@dataclass(frozen=True)
class Finished:
    output: str
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def execute(*command: str | Path) -> Finished:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        messages.seek(0)
        if process.returncode:
            raise StreamdiarError(f"{messages.read()}{' '.join(map(str, command[:4]))} failed ({process.returncode})")
        megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return Finished(output.read(), seconds, usage.ru_utime + usage.ru_stime, megabytes)


def describe_machine() -> str:
    if sys.platform == "darwin":
        processor = execute("sysctl", "-n", "machdep.cpu.brand_string").output.strip()
    else:
        names = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
        processor = names[0].partition(":")[2].strip() if names else platform.machine()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "onnxruntime"))
    return (
        f"{processor}, {os.cpu_count()} logical cores, {memory:.0f} GiB; "
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}, {libraries}"
    )
