"""Finding the recordings in folders, and giving each a name of its own."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path

from streamdiar.errors import StreamdiarError
from streamdiar.turns import one_word

RECORDING_SUFFIXES = frozenset(
    f".{suffix}"
    for kind in (
        "aac ac3 aif aifc aiff amr ape au awb caf dss flac gsm m4a m4b mka mp2 mp3 mpga oga ogg opus qta sph spx w64",
        "wav weba wma wv 3g2 3ga 3gp 3gpp asf avi flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts vob webm wmv",
    )
    for suffix in kind.split()
)


def find_recordings(paths: Iterable[Path], leave_out: Iterable[Path] = ()) -> list[Path]:
    """Files as given, and the recordings in and below folders, each once. Hidden ones are passed over."""
    left_out = {os.path.realpath(folder) for folder in leave_out}
    found: dict[str, Path] = {}
    for path in paths:
        files = _search(path, left_out) if os.path.isdir(path) else [path]
        if not files:
            raise StreamdiarError(f"{path} holds no audio or video file")
        for file in files:
            found.setdefault(os.path.abspath(file), file)
    return list(found.values())


def _search(top: Path, left_out: set[str]) -> list[Path]:
    files: list[Path] = []
    faults: list[OSError] = []
    for folder, folders, names in os.walk(top, onerror=faults.append):
        folders[:] = [f for f in folders if f[0] != "." and os.path.realpath(Path(folder, f)) not in left_out]
        files += [Path(folder, n) for n in names if n[0] != "." and Path(n).suffix.lower() in RECORDING_SUFFIXES]
    # A folder that cannot be listed is passed on as a file would be, so that it fails aloud and stops no other.
    return sorted(files + [Path(fault.filename) for fault in faults])


def name_recordings(paths: Sequence[Path]) -> list[str]:
    """Each file's stem. Files that share one get their folders, or else their suffix: `may-talk`, `talk-mp3`.

    Numbering them in order would hand one file's finished result to another when a folder gains a recording.
    """
    namesakes: dict[str, list[int]] = defaultdict(list)
    for index, path in enumerate(paths):
        namesakes[name_key(path.stem)].append(index)
    names = [path.stem for path in paths]
    taken = {key for key, indices in namesakes.items() if len(indices) == 1}
    for indices in (indices for indices in namesakes.values() if len(indices) > 1):
        folders = [Path(os.path.abspath(paths[index])).parent.parts for index in indices]
        shared, neighbours = len(os.path.commonprefix(folders)), Counter(folders)
        for index, folder in zip(indices, folders, strict=True):
            suffix = [paths[index].suffix[1:]] if neighbours[folder] > 1 else []
            parts = *folder[max(shared, 1) :], paths[index].stem, *suffix
            names[index] = free_name("-".join(filter(None, parts)), taken)
    return names


def free_name(stem: str, taken: set[str], exists: Callable[[str], bool] = lambda _: False) -> str:
    """`stem`, or `stem-2` and so on. `taken` holds the keys of names, and grows."""
    for number in count(1):
        name = stem if number == 1 else f"{stem}-{number}"
        if name_key(name) not in taken and not exists(name):
            break
    taken.add(name_key(name))
    return name


def name_key(name: str) -> str:
    """The same for names that RTTM, or the disks of macOS and Windows, cannot tell apart."""
    return one_word(name).casefold()
