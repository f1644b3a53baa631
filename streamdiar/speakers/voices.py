"""Named voices. They are given as plain audio, so they outlive any change of model."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from streamdiar.audio.sources import open_file
from streamdiar.errors import StreamdiarError
from streamdiar.files import name_of
from streamdiar.frontend.chunks import offline_intake, read_chunks
from streamdiar.frontend.pipeline import Detector
from streamdiar.inference.evidence import Evidence
from streamdiar.settings import Settings
from streamdiar.speakers.model import SpeakerModel
from streamdiar.speakers.observations import Observations
from streamdiar.turns import check_name, is_anonymous

LEAST_CLIP_SECONDS = 1.5
NOT_CLIPS = frozenset([".txt", ".md", ".json", ".rttm", ".db", ".ini", ".jpg", ".jpeg", ".png"])
OCCASION_SECONDS = 8.0  # a voice changes between occasions, so a clip of any length tells no more than this would


@dataclass(frozen=True)
class NamedVoices:
    names: tuple[str, ...]
    totals: Evidence
    digest: str = ""  # of the names and clips that they were loaded from

    @classmethod
    def pooled(cls, names: Sequence[str], evidence: Evidence, digest: str = "") -> Self:
        """One voice for each name, from the rows of evidence that have it."""
        distinct, owners = np.unique(names, return_inverse=True)
        return cls(tuple(distinct.tolist()), evidence.grouped(owners), digest)


def all_voices(*groups: NamedVoices | None) -> NamedVoices | None:
    given = [group for group in groups if group]
    if len(given) < 2:
        return given[0] if given else None
    names = [name for group in given for name in group.names]
    return NamedVoices.pooled(names, Evidence.joined(*(group.totals for group in given)))


@dataclass(frozen=True)
class Clip:
    """Some of one person's speech. Two clips are equal if hearing them would give the same."""

    name: str
    audio: Path | tuple[np.ndarray, int] = field(compare=False)
    stamp: object

    @classmethod
    def of(cls, name: str, audio: Any) -> Self:
        """From a path or from (samples, rate)."""
        if isinstance(audio, str | os.PathLike):
            path = Path(audio)
            return cls(name, path, (path.absolute(), path.stat().st_mtime_ns if path.exists() else None))
        if not isinstance(audio, tuple | list) or len(audio) != 2:
            raise StreamdiarError(f"the voice of {name} must be a path or (samples, rate), not {type(audio).__name__}")
        samples = np.asarray(audio[0], order="C")
        return cls(name, (samples, audio[1]), (_digest(samples.tobytes()), samples.dtype, samples.shape, str(audio[1])))

    def digest(self) -> str:
        return _digest(self.audio.read_bytes() if isinstance(self.audio, Path) else self.audio[0].tobytes())


@dataclass(frozen=True)
class VoiceFolder(os.PathLike[str]):
    """A folder as it was when it was scanned. As `voices`, it spares each new stream another scan."""

    path: Path
    clips: tuple[Clip, ...]

    @classmethod
    def scan(cls, folder: str | os.PathLike[str]) -> Self:
        return cls(Path(folder), tuple(Clip.of(name, path) for name, path in find_clips(Path(folder))))

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def find_clips(folder: Path) -> tuple[tuple[str, Path], ...]:
    """Each clip with its person's name: `Ana.wav`, or any file in `Ana/`."""
    if not folder.is_dir():
        raise StreamdiarError(f"voices must be a folder of clips, and there is no folder {folder}")
    clips = []
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if path.is_file() and path.suffix.lower() not in NOT_CLIPS and not any(part[0] == "." for part in parts):
            name = name_of(parts[0] if len(parts) > 1 else path.stem)
            if not is_anonymous(name):  # saved but not renamed: it would collide with this recording's own labels
                clips.append((name, path))
    return tuple(clips)


def named_clip(name: str, audio: Any) -> Clip:
    """A clip whose name a program gave."""
    if is_anonymous(check_name(name)):
        raise StreamdiarError(f"a voice cannot be called {name}: that is the label of someone who has no name")
    return Clip.of(name, audio)


def enroll(clips: Sequence[Clip], detector: Detector, model: SpeakerModel, settings: Settings) -> NamedVoices:
    evidence = Evidence.joined(*(_hear(clip, detector, model, settings) for clip in clips))
    digest = _digest(repr(sorted((clip.name, clip.digest()) for clip in clips)).encode())
    return NamedVoices.pooled([clip.name for clip in clips], evidence, digest)


def _hear(clip: Clip, detector: Detector, model: SpeakerModel, settings: Settings) -> Evidence:
    if isinstance(clip.audio, Path):
        with open_file(clip.audio) as source:
            blocks = offline_intake(source.rate, settings).read(source.chunks)
            called, chunks = str(clip.audio), list(read_chunks(blocks, detector, model, settings))
    else:
        blocks = offline_intake(clip.audio[1], settings).read([clip.audio[0]])
        called, chunks = f"the clip of {clip.name}", list(read_chunks(blocks, detector, model, settings))
    seconds = sum(chunk.outline.seconds.sum() for chunk in chunks)
    if seconds < LEAST_CLIP_SECONDS:
        raise StreamdiarError(f"{called} has {seconds:.1f} s of clear speech, and a voice needs {LEAST_CLIP_SECONDS} s")
    observed = (Observations(chunk.segments(), model, settings).evidence() for chunk in chunks)
    evidence = Evidence.joined(*observed)
    return evidence.summed(np.full((len(evidence.weight), 1), 1 / (1 + seconds / OCCASION_SECONDS)))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
