"""Where a stream's results go."""

import sys
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path

import numpy as np

from streamdiar.errors import StreamdiarError
from streamdiar.formats.rttm import RttmWriter, field

FLAC_CHANNELS = 8


def unique_name(stem: str, taken: set[str], keep_files_in: Path | None) -> str:
    """`stem`, or `stem-2` and so on. `taken` grows; it ignores case, as the disks of macOS and Windows do."""
    for number in count(1):
        name = stem if number == 1 else f"{stem}-{number}"
        exists = keep_files_in and any((keep_files_in / f"{name}{suffix}").exists() for suffix in (".rttm", ".flac"))
        if not exists and field(name).casefold() not in taken:
            break
    taken.add(field(name).casefold())
    return name


@contextmanager
def rttm_output(folder: Path | None, name: str) -> Generator[RttmWriter | None]:
    """A file in `folder`; without one, standard output, unless that is a terminal."""
    with ExitStack() as stack:
        if folder:
            file = stack.enter_context((folder / f"{name}.rttm").open("wb"))
            yield stack.enter_context(closing(RttmWriter(file, name)))
        elif sys.stdout.isatty():
            yield None
        else:
            yield stack.enter_context(closing(RttmWriter(sys.stdout.buffer, name)))


@contextmanager
def audio_output(path: Path, rate: int) -> Generator[Callable[[np.ndarray], None]]:
    """A function that appends (samples, channels) to a new FLAC file, which a crash leaves readable."""
    import soundfile

    with ExitStack() as stack:
        files: list[soundfile.SoundFile] = []

        def append(samples: np.ndarray) -> None:
            try:
                if not files:
                    files.append(stack.enter_context(soundfile.SoundFile(path, "x", rate, samples.shape[1], "PCM_24")))
                files[0].write(samples)
            except soundfile.LibsndfileError as error:
                raise StreamdiarError(f"cannot write {path}: {error.error_string}") from error

        yield append
