"""Jobs on several cores. Unlike the standard pools, this outlives a worker's death and can stop one in mid-job."""

import multiprocessing
import signal
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from streamdiar.batch.jobs import Job, Outcome, run_job


def in_processes(
    jobs: Sequence[Job], count: int, advance: Callable[[Job, float], None]
) -> Generator[tuple[Job, Outcome]]:
    waiting = list(reversed(jobs))
    workers: dict[Any, BaseProcess] = {}  # by their pipes
    busy: dict[Any, Job] = {}

    def assign(pipe: Any) -> None:
        busy[pipe] = waiting.pop()
        with suppress(OSError):  # a dead worker is noticed when its pipe is read
            pipe.send(busy[pipe])

    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                pipe, process = _start_worker()
                workers[pipe] = process
                assign(pipe)
            ready: list[Any] = wait(busy)
            for pipe in ready:
                job = busy[pipe]
                try:
                    message = pipe.recv()
                except EOFError, OSError:
                    workers[pipe].join()
                    del busy[pipe]
                    yield job, Outcome(error=f"{job.path}: its worker died, with status {workers[pipe].exitcode}")
                    _stop(pipe, workers.pop(pipe))
                    continue
                if not isinstance(message, Outcome):
                    advance(job, message)
                    continue
                del busy[pipe]
                if waiting:
                    assign(pipe)
                yield job, message
    finally:
        for pipe, process in workers.items():
            _stop(pipe, process)


def _start_worker() -> tuple[Any, BaseProcess]:
    context = multiprocessing.get_context("spawn")  # onnxruntime's threads do not survive a fork
    ours, theirs = context.Pipe()
    process = context.Process(target=_work, args=(theirs,), daemon=True)
    # Ctrl-C reaches every process of a terminal. Only this one should answer it, and a child inherits that.
    try:
        earlier = signal.signal(signal.SIGINT, signal.SIG_IGN)
    except ValueError:  # not the main thread
        earlier = None
    try:
        process.start()
    finally:
        theirs.close()
        if earlier is not None:
            signal.signal(signal.SIGINT, earlier)
    return ours, process


def _stop(pipe: Any, process: BaseProcess) -> None:
    process.kill()
    process.join()
    pipe.close()


def _work(pipe: Connection) -> None:
    with suppress(EOFError, OSError, KeyboardInterrupt):  # the parent has gone, or is going
        while True:
            pipe.send(run_job(pipe.recv(), pipe.send))
