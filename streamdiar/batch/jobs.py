"""One recording's share of a batch: the same job in this process, in another, or on a cluster."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from streamdiar.batch.ledger import fingerprint
from streamdiar.errors import StreamdiarError
from streamdiar.offline.recording import diarize_file
from streamdiar.results.catalogue import render
from streamdiar.results.excerpts import clips
from streamdiar.results.result import Result
from streamdiar.settings import Settings


@dataclass(frozen=True)
class Job:
    path: Path
    name: str
    settings: Settings
    separate_channels: bool = False
    track: int | None = None
    formats: tuple[str, ...] = ()
    wants_clips: bool = False


@dataclass(frozen=True)
class Outcome:
    """A result or an error. A job writes nothing itself, so it is safe to kill and to run again."""

    result: Result | None = None
    error: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict)
    clips: Mapping[str, bytes | None] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    fingerprint: str | None = None  # of the recording before it was read: it may be growing


def run_job(job: Job, advance: Callable[[float], None] = lambda _: None) -> Outcome:
    """`advance` is called with the share of the recording that has been heard."""
    warnings: list[str] = []

    def progress(heard: float, total: float | None) -> None:
        advance(min(heard / total, 1) if total else 0)

    try:
        recording = fingerprint(job.path)
        found = diarize_file(job.path, job.settings, job.separate_channels, progress, warnings.append, job.track)
        result = Result(**found._asdict(), name=job.name, audio=job.path.absolute(), track=job.track)
        files = {form: render(result, form) for form in job.formats}
        return Outcome(result, "", files, clips(result) if job.wants_clips else {}, tuple(warnings), recording)
    except StreamdiarError as error:
        return Outcome(error=str(error))
    except Exception as error:  # whatever one file brings about must not cost the others their results
        return Outcome(error=f"{job.path}: {type(error).__name__}: {error}")
