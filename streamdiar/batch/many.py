"""Many recordings at once."""

import os
from collections.abc import Callable, Generator, Sequence
from copy import replace
from functools import partial

from streamdiar.batch.cluster import on_cluster
from streamdiar.batch.jobs import Job, Outcome, run_job
from streamdiar.batch.workers import in_processes
from streamdiar.errors import StreamdiarError
from streamdiar.models import resolve_model
from streamdiar.offline.recording import prepare, usual_cores

MOST_JOBS = 256


def run_jobs(
    jobs: Sequence[Job], at_once: int, scheduler: str | None, advance: Callable[[Job, float], None] = lambda *_: None
) -> Generator[tuple[Job, Outcome]]:
    """Each job's outcome, as it finishes. `advance` is told the share that is done of each job on this machine."""
    if not isinstance(at_once, int) or not 1 <= at_once <= MOST_JOBS:
        raise StreamdiarError(f"jobs must be a whole number from 1 to {MOST_JOBS}, not {at_once!r}")
    if not jobs:
        return
    at_once, is_local = min(at_once, len(jobs)), scheduler is None
    # The model is chosen, and downloaded, once for all. Dask gives each of a worker's cores a job of its own.
    settings = (prepare if is_local else resolve_model)(jobs[0].settings)
    settings = replace(settings, threads=settings.threads or (usual_cores(at_once) if is_local else 1))
    jobs = [replace(job, settings=settings) for job in jobs]
    largest_first = sorted(jobs, key=size_of, reverse=True)  # so that no core is left alone with a long one
    if scheduler is not None:
        yield from on_cluster(largest_first, scheduler)
    elif at_once > 1:
        yield from in_processes(largest_first, at_once, advance)
    else:
        yield from ((job, run_job(job, partial(advance, job))) for job in jobs)


def size_of(job: Job) -> int:
    """Bytes stand in for the work, which is known only after decoding."""
    return max(1, os.path.getsize(job.path) if os.path.isfile(job.path) else 0)
