"""`diarize` and `diarize_many`: whatever a caller has in, a `Diarization` out."""

import io
import os
import warnings
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO, cast

from numpy.typing import ArrayLike

from streamdiar.audio.folders import find_recordings, name_recordings
from streamdiar.batch.jobs import Job, Outcome
from streamdiar.batch.many import run_jobs
from streamdiar.diarization import Diarization
from streamdiar.errors import StreamdiarError
from streamdiar.offline.recording import Progress, diarize_array, diarize_file, prepare
from streamdiar.settings import Settings


class Batch(dict[Path, Diarization]):
    """Each recording's result, by its path. `failures` gives the cause for each that has none."""

    def __init__(self) -> None:
        super().__init__()
        self.failures: dict[Path, str] = {}


def diarize(
    audio: str | os.PathLike[str] | BinaryIO | ArrayLike,
    sample_rate: int | None = None,
    settings: Settings | None = None,
    *,
    track: int | None = None,
    separate_channels: bool = False,
    progress: Progress | None = None,
    **overrides: Any,
) -> Diarization | Any:
    """Who speaks when in a file, given by its path or open, or in samples at `sample_rate`.

    `track` chooses one of a file's sound tracks, counted from 1. `progress` is called with the seconds heard so far
    and, if the file states it, their total. Other keyword arguments are fields of `Settings`.
    A folder is handed to `diarize_many`, and gives its `Batch`.
    """
    _check_audio(audio, sample_rate, track)
    if isinstance(audio, str | os.PathLike) and os.path.isdir(audio):
        return diarize_many(
            [audio], settings, track=track, separate_channels=separate_channels, progress=progress, **overrides
        )
    settings = prepare(Settings.for_mode("offline", settings, overrides))
    if sample_rate is not None:
        found = diarize_array(cast(ArrayLike, audio), sample_rate, settings, separate_channels, progress)
        return Diarization(**found._asdict())
    if isinstance(audio, str | os.PathLike):
        path = Path(audio)
        found = diarize_file(path, settings, separate_channels, progress, track=track)
        return Diarization(**found._asdict(), name=path.stem, audio=path.absolute(), track=track)
    name = own if isinstance(own := getattr(audio, "name", None), str) and own else "recording"
    found = diarize_file(cast(BinaryIO, audio), settings, separate_channels, progress, track=track, name=name)
    return Diarization(**found._asdict(), name=Path(name).stem, track=track)


def _check_audio(audio: object, sample_rate: int | None, track: int | None) -> None:
    is_file = isinstance(audio, str | os.PathLike) or hasattr(audio, "read")
    if isinstance(audio, Mapping):
        own = 'audio["audio"]' if "audio" in audio else 'audio["waveform"].T, audio["sample_rate"]'
        raise StreamdiarError(f"diarize takes a file or (samples, channels), not a dictionary: write diarize({own})")
    if isinstance(audio, bytes | bytearray):
        ways = "a file's as io.BytesIO(data), and raw ones as np.frombuffer(data, np.int16) with their sample_rate"
        raise StreamdiarError(f"diarize does not take bytes: give {ways}")
    if isinstance(audio, io.TextIOBase):
        raise StreamdiarError('this file is open as text: open it with "rb"')
    if is_file and sample_rate is not None:
        raise StreamdiarError("sample_rate is for arrays: a file states its own")
    if not is_file and sample_rate is None:
        raise StreamdiarError("an array of samples needs its sample_rate; for several files, use diarize_many")
    if not is_file and track is not None:
        raise StreamdiarError("track is for files: an array has channels, and no tracks")


def diarize_many(
    audio: Iterable[str | os.PathLike[str]] | str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    track: int | None = None,
    separate_channels: bool = False,
    progress: Progress | None = None,
    **overrides: Any,
) -> Batch:
    """Diarize files and folders, `jobs` at a time or on a Dask cluster. A bad file gives a warning, and stops no other.

    `progress` is called with the number of recordings that are finished, and their total.
    """
    settings = Settings.for_mode("offline", settings, overrides)
    given = [audio] if isinstance(audio, str | os.PathLike) else audio
    paths = find_recordings(
        map(Path, given), [Path(settings.voices)] if isinstance(settings.voices, str | os.PathLike) else []
    )
    work = [
        Job(*named, settings, separate_channels, track) for named in zip(paths, name_recordings(paths), strict=True)
    ]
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
            batch[path] = Diarization(**vars(result))
    return batch
