"""Jobs on a Dask cluster. Its workers read the recordings, and send back what is to be written."""

import os
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from copy import replace
from typing import Any

from streamdiar.batch.jobs import Job, Outcome, run_job
from streamdiar.errors import StreamdiarError

CONNECT_SECONDS = 10
PATH_SETTINGS = ("model", "activity_model", "voices")


def on_cluster(jobs: Sequence[Job], address: str) -> Generator[tuple[Job, Outcome]]:
    """Dask runs a job again if its worker dies, and gives up on one that keeps killing them."""
    try:
        import distributed
    except ImportError as error:
        raise StreamdiarError("a scheduler needs Dask: pip install 'streamdiar[dask]'") from error
    dask: Any = distributed  # only partly typed
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StreamdiarError(f"cannot reach a Dask scheduler at {address}: {error}") from error

    with client:
        if not client.nthreads():
            warnings.warn(f"the scheduler at {address} has no workers yet; waiting for one", stacklevel=1)
        # Keys of their own: a file may have changed since an earlier run of the same job.
        submitted = client.map(_run_boxed, [_Box(_portable(job)) for job in jobs], pure=False)
        futures = dict(zip(submitted, jobs, strict=True))
        del submitted
        for future in dask.as_completed(list(futures), loop=client.loop):
            job = futures.pop(future)
            try:
                outcome = future.result()
            except CancelledError as error:
                raise StreamdiarError(f"the scheduler at {address} was lost, or cancelled the work") from error
            except Exception as error:  # the cluster's own: a killed worker, or one without streamdiar
                outcome = Outcome(error=f"{job.path}: {type(error).__name__}: {error}")
            future.release()
            yield job, outcome


class _Box:
    """Dask would take a dataclass apart and build it again."""

    def __init__(self, job: Job) -> None:
        self.job = job


def _run_boxed(box: _Box) -> Outcome:
    return run_job(box.job)


def _portable(job: Job) -> Job:
    """A worker has a working folder of its own."""
    values = {name: getattr(job.settings, name) for name in PATH_SETTINGS}
    paths: dict[str, Any] = {name: os.path.abspath(v) for name, v in values.items() if v and _is_path(name, v)}
    return replace(job, path=job.path.absolute(), settings=replace(job.settings, **paths))


def _is_path(name: str, value: object) -> bool:
    return isinstance(value, str | os.PathLike) and (name != "model" or os.path.isfile(value))
