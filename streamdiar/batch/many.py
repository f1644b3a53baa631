"""Many recordings at once."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from streamdiar.audio.folders import find_recordings, name_recordings
from streamdiar.batch.cluster import on_cluster
from streamdiar.batch.jobs import Job, Outcome, run_job
from streamdiar.batch.workers import in_processes
from streamdiar.diarization import Diarization
from streamdiar.errors import StreamdiarError
from streamdiar.offline.recording import Progress, prepare
from streamdiar.settings import Settings

MOST_JOBS = 256


class Batch(dict[Path, Diarization]):
    """Each recording's result, by its path. `failures` gives the cause for each that has none."""

    def __init__(self) -> None:
        super().__init__()
        self.failures: dict[Path, str] = {}


def diarize_many(
    audio: Iterable[str | os.PathLike[str]] | str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    separate_channels: bool = False,
    progress: Progress | None = None,
    **overrides: Any,
) -> Batch:
    """Diarize files and folders, on `jobs` cores or on a Dask cluster. A bad file gives a warning, and stops no other.

    `progress` is called with the number of recordings that are finished, and their total.
    """
    settings = Settings.for_mode("offline", settings, overrides)
    given = [audio] if isinstance(audio, str | os.PathLike) else audio
    paths = find_recordings(
        map(Path, given), [Path(settings.voices)] if isinstance(settings.voices, str | os.PathLike) else []
    )
    work = [Job(*named, settings, separate_channels) for named in zip(paths, name_recordings(paths), strict=True)]
    outcomes: dict[Path, Outcome] = {}
    with closing(run_jobs(work, jobs, scheduler)) as finished:
        for job, outcome in finished:
            outcomes[job.path] = outcome
            for message in filter(None, (*outcome.warnings, outcome.error)):
                warnings.warn(message, stacklevel=2)
            if progress:
                progress(len(outcomes), len(work))
    batch = Batch()
    for path in paths:
        if (result := outcomes[path].result) is None:
            batch.failures[path] = outcomes[path].error
        else:
            batch[path] = result
    return batch


def run_jobs(
    jobs: Sequence[Job], cores: int, scheduler: str | None, advance: Callable[[Job, float], None] = lambda *_: None
) -> Generator[tuple[Job, Outcome]]:
    """Each job's outcome, as it finishes. `advance` is told the share that is done of each job on this machine."""
    if not isinstance(cores, int) or not 1 <= cores <= MOST_JOBS:
        raise StreamdiarError(f"jobs must be a whole number from 1 to {MOST_JOBS}, not {cores!r}")
    if not jobs:
        return
    largest_first = sorted(jobs, key=size_of, reverse=True)  # so that no core is left alone with a long one
    if scheduler is not None:
        yield from on_cluster(largest_first, scheduler)
        return
    prepare(jobs[0].settings)  # also downloads once what every worker would
    if min(cores, len(jobs)) > 1:
        yield from in_processes(largest_first, cores, advance)
    else:
        yield from ((job, run_job(job, partial(advance, job))) for job in jobs)


def size_of(job: Job) -> int:
    """Bytes stand in for the work, which is known only after decoding."""
    return max(1, os.path.getsize(job.path) if os.path.isfile(job.path) else 0)
