"""Named voices. They are stored as plain audio, so they outlive any change of model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from streamdiar.audio.sources import open_file
from streamdiar.errors import StreamdiarError
from streamdiar.frontend.chunks import offline_intake, read_chunks
from streamdiar.frontend.pipeline import Detector
from streamdiar.inference.evidence import Evidence
from streamdiar.inference.vbhmm import Fit
from streamdiar.settings import Settings
from streamdiar.speakers.model import SpeakerModel
from streamdiar.speakers.observations import Observations
from streamdiar.turns import is_anonymous

LEAST_CLIP_SECONDS = 1.5
NOT_CLIPS = frozenset([".txt", ".md", ".json", ".rttm", ".db", ".ini", ".jpg", ".jpeg", ".png"])
OCCASION_SECONDS = 4.0  # a voice changes between occasions, so a clip of any length tells no more than this would
NAME_ODDS = 3.5  # log odds that a name needs: a wrong one costs more than none
SHARING_SECONDS = 8.0
KEEP_ODDS = 1.0  # in favour of the name that a speaker has already


@dataclass(frozen=True)
class NamedVoices:
    names: tuple[str, ...]
    totals: Evidence

    def recognise(
        self, model: SpeakerModel, fit: Fit, spoken: np.ndarray, held: list[str | None], settings: Settings
    ) -> list[str | None]:
        """A name or None for each speaker, given their (S,) seconds and the names `held` until now.

        Each name goes to its likeliest speaker. A second one who has been heard for long may share it, which mends a
        person whom the engine has split, unless the caller has said how many people there are.
        """
        speakers, count = fit.evidence.summed(fit.posteriors), len(spoken)
        odds = model.likelihood.merge_gains(Evidence.joined(speakers, self.totals))[:count, count:] - NAME_ODDS
        odds += KEEP_ODDS * np.array([[name == own for name in self.names] for own in held])
        may_share = (spoken >= SHARING_SECONDS) & (settings.least_speakers == 1)
        chosen = {speaker: odds[speaker].argmax() for speaker in np.flatnonzero(may_share).tolist()}
        pairs = zip(*linear_sum_assignment(np.maximum(odds, 0), maximize=True), strict=True)
        chosen |= {speaker: voice for speaker, voice in pairs if odds[speaker, voice] > 0}
        return [self.names[chosen[s]] if s in chosen and odds[s, chosen[s]] > 0 else None for s in range(count)]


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


def enroll(
    clips: tuple[tuple[str, Path], ...], detector: Detector, model: SpeakerModel, settings: Settings
) -> NamedVoices:
    names, owners = np.unique([name for name, _ in clips], return_inverse=True)
    heard = Evidence.joined(*(_hear(path, detector, model, settings) for _, path in clips))
    return NamedVoices(tuple(names.tolist()), heard.grouped(owners))


def _hear(path: Path, detector: Detector, model: SpeakerModel, settings: Settings) -> Evidence:
    with open_file(path) as source:
        intake = offline_intake(source.rate, settings)
        chunks = list(read_chunks(intake.read(source.chunks), detector, model, settings))
    seconds = sum(chunk.outline.seconds.sum() for chunk in chunks)
    if seconds < LEAST_CLIP_SECONDS:
        raise StreamdiarError(f"{path} has {seconds:.1f} s of clear speech, and a voice needs {LEAST_CLIP_SECONDS} s")
    observed = (Observations(chunk.segments(), model, settings).evidence(np.zeros(len(chunk))) for chunk in chunks)
    evidence = Evidence.joined(*observed)
    return evidence.summed(np.full((len(evidence.weight), 1), 1 / (1 + seconds / OCCASION_SECONDS)))
