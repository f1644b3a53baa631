"""Caps on memory and CPU time, so that input which would exhaust either fails its test and spares the machine."""

import signal
import sys
from contextlib import contextmanager

import psutil

MORE_BYTES = 2 * 10**9  # than the process has already
CPU_SECONDS = 30  # a guard against runaway work, and no measure of speed


@contextmanager
def capped():
    """Only Linux enforces a cap on address space. Elsewhere, the code runs with neither."""
    if sys.platform != "linux":
        yield
        return

    def give_up(*_):
        raise Runaway(f"it took over {CPU_SECONDS} s of CPU time")

    process = psutil.Process()
    soft, hard = process.rlimit(psutil.RLIMIT_AS)
    if soft == psutil.RLIM_INFINITY:
        process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + MORE_BYTES, hard))
    handler = signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        process.rlimit(psutil.RLIMIT_AS, (soft, hard))


class Runaway(BaseException):
    """Not an Exception, which a reader might turn into a refusal."""
