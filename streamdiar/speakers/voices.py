"""Named voices. They are stored as plain audio, so they outlive any change of model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from streamdiar.audio.intake import Intake
from streamdiar.audio.sources import open_file
from streamdiar.clock import FRAME_SAMPLES
from streamdiar.errors import StreamdiarError
from streamdiar.frontend.pages import offline_timing, read_pages
from streamdiar.frontend.pipeline import Detector
from streamdiar.inference.evidence import Evidence
from streamdiar.settings import Settings
from streamdiar.speakers.model import SpeakerModel
from streamdiar.speakers.observer import Observer
from streamdiar.turns import is_anonymous

LEAST_CLIP_SECONDS = 1.5
NOT_CLIPS = frozenset([".txt", ".md", ".json", ".rttm", ".db", ".ini", ".jpg", ".jpeg", ".png"])
NAME_ODDS = 3.0  # log odds that a name needs: a wrong one costs more than none
KEEP_ODDS = 2.0  # in favour of the name that a speaker has already


@dataclass(frozen=True)
class Voices:
    names: tuple[str, ...]
    totals: Evidence

    def recognise(self, model: SpeakerModel, speakers: Evidence, held: list[str | None]) -> list[str | None]:
        """A name or None for each speaker's total evidence, given those `held` until now. No name is used twice."""
        count = len(speakers.weight)
        odds = model.voices.merge_gains(Evidence.joined(speakers, self.totals))[:count, count:] - NAME_ODDS
        odds += KEEP_ODDS * np.array([[name == own for name in self.names] for own in held])
        names: list[str | None] = [None] * count
        for speaker, voice in zip(*linear_sum_assignment(np.maximum(odds, 0), maximize=True), strict=True):
            if odds[speaker, voice] > 0:
                names[speaker] = self.names[voice]
        return names


def find_clips(folder: Path) -> tuple[tuple[str, Path], ...]:
    """Each clip with its person's name: `Ana.wav`, or any file in `Ana/`."""
    if not folder.is_dir():
        raise StreamdiarError(f"voices must be a folder of clips, and there is no folder {folder}")
    clips = []
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if path.is_file() and path.suffix.lower() not in NOT_CLIPS and not any(part[0] == "." for part in parts):
            name = parts[0] if len(parts) > 1 else path.stem
            if not is_anonymous(name):  # saved but not renamed: it would collide with this recording's own labels
                clips.append((name, path))
    return tuple(clips)


def enrol(clips: tuple[tuple[str, Path], ...], detector: Detector, model: SpeakerModel, settings: Settings) -> Voices:
    names, owners = np.unique([name for name, _ in clips], return_inverse=True)
    heard = Evidence.joined(*(_hear(path, detector, model, settings) for _, path in clips))
    return Voices(tuple(names.tolist()), heard.grouped(owners))


def _hear(path: Path, detector: Detector, model: SpeakerModel, settings: Settings) -> Evidence:
    with open_file(path) as source:
        intake = Intake(source.rate, offline_timing(settings).step * FRAME_SAMPLES)
        pages = list(read_pages(intake.read(source.chunks), detector, model, settings))
    seconds = sum(page.outline.seconds.sum() for page in pages)
    if seconds < LEAST_CLIP_SECONDS:
        raise StreamdiarError(f"{path} has {seconds:.1f} s of clear speech, and a voice needs {LEAST_CLIP_SECONDS} s")
    observed = (Observer(page.segments(), model, settings).evidence(np.zeros(len(page))) for page in pages)
    evidence = Evidence.joined(*observed)
    return evidence.grouped(np.zeros(len(evidence.weight), int))
