"""Carries labels from the full engine to BIC and back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamdiar.audio.ring import Ring
from streamdiar.bic.criterion import frame_sums, moment_size
from streamdiar.bic.speakers import BicSpeakers
from streamdiar.frontend.activity import SPEECH, VOTE_COLUMNS, WEIGHT
from streamdiar.frontend.features import BANDS
from streamdiar.frontend.segments import cut_segments
from streamdiar.inference.evidence import Evidence
from streamdiar.inference.labelled import Labelled
from streamdiar.online.tracker import Tracker
from streamdiar.precision import rounded
from streamdiar.settings import Settings
from streamdiar.speakers.memory import NO_LABEL
from streamdiar.speakers.model import SpeakerModel
from streamdiar.speakers.observations import Observations

MOST_SPEAKERS = 16  # that BIC takes over: those who spoke last
LEAST_FRAMES = 30  # fewer make no Gaussian
KEPT_FRAMES = 600  # of each speaker whom BIC meets first
KEPT_BITS = 8  # of their log mel features: a tenth of what these vary by from frame to frame
MOST_KEPT_FRAMES = 8 * KEPT_FRAMES


@dataclass
class Handover:
    """What each engine must tell the other about the speakers."""

    labels: list[int]  # of the full engine's speakers, the longest unheard first
    counts: list[float]  # and their cepstral sums
    moments: np.ndarray
    kept_features: np.ndarray  # of labels that the full engine has not heard
    kept_labels: np.ndarray

    @classmethod
    def start(cls, size: int) -> Self:
        return cls([], [], np.zeros((0, moment_size(size))), np.zeros((0, BANDS), np.float32), np.zeros(0, int))

    def watch_full_engine(self, step: Labelled, cepstra: Ring) -> None:
        """Add final speech to its speakers' sums. Overlap is in both of them."""
        for label, rows in step.final_rows(cepstra.last(len(cepstra.rows))):
            counts, moments = frame_sums(rows[None])
            self._add(label, float(counts[0]), moments[0])
        for label, heir in step.merged.items():
            if label in self.labels:
                self._add(heir, *self._remove(self.labels.index(label)))

    def watch_bic(self, step: Labelled, features: Ring, tracker: Tracker) -> None:
        """Count BIC's labels as given, and keep the first seconds of each that is not in the full engine's memory."""
        for label, rows in step.final_rows(features.last(len(features.rows))):
            tracker.labels.count = max(tracker.labels.count, label + 1)
            if label not in tracker.memory.label:
                own = rounded(rows[: KEPT_FRAMES - np.count_nonzero(self.kept_labels == label)], KEPT_BITS)
                self.kept_features = np.concatenate([self.kept_features, own])[-MOST_KEPT_FRAMES:]
                self.kept_labels = np.append(self.kept_labels, np.full(len(own), label))[-MOST_KEPT_FRAMES:]

    def brief_bic(self, speakers: BicSpeakers, tracker: Tracker) -> None:
        enough = np.array(self.counts) >= LEAST_FRAMES
        sums = Evidence(np.array(self.counts), self.moments).rows(enough)
        speakers.introduce(sums, np.array(self.labels, int)[enough], tracker.labels.count)

    def brief_full_engine(
        self, speakers: BicSpeakers, tracker: Tracker, model: SpeakerModel, settings: Settings
    ) -> None:
        """Put the speakers whom BIC met into the speaker memory, under the labels that it gave them."""
        for label, count, moment in zip(speakers.labels.tolist(), *speakers.totals(speakers.labels), strict=True):
            if label not in self.labels and label < tracker.labels.count:  # one that never went out is still free
                self._add(label, float(count), moment)
        memory = tracker.memory
        for label in np.unique(self.kept_labels).tolist():
            features = self.kept_features[self.kept_labels == label]
            if frames := len(features) // settings.timing.segment * settings.timing.segment:
                votes = np.zeros((frames, VOTE_COLUMNS), np.float32)
                votes[:, [0, SPEECH, WEIGHT]] = 1
                segments = cut_segments(votes, model.frame_outputs(features[:frames]), model, settings)
                evidence = Observations(segments, model, settings).evidence()
                speaker = memory.speaker.max(initial=NO_LABEL) + 1
                for at, (weight, moment, seconds) in enumerate(zip(*evidence, segments.seconds, strict=True)):
                    memory.add(weight, moment, seconds, speaker, label, frames=range(at, at + 1))
        memory.shrink_to(settings.memory, model.likelihood.points)
        self.kept_features, self.kept_labels = self.kept_features[:0].copy(), self.kept_labels[:0].copy()

    def _add(self, label: int, count: float, moment: np.ndarray) -> None:
        if self.labels[-1:] != [label]:
            earlier = self._remove(self.labels.index(label)) if label in self.labels else (0.0, 0 * moment)
            self.labels.append(label)
            self.counts.append(earlier[0])
            self.moments = np.concatenate([self.moments, earlier[1][None]])
            if len(self.labels) > MOST_SPEAKERS:
                self._remove(0)
        self.counts[-1] += count
        self.moments[-1] += moment

    def _remove(self, index: int) -> tuple[float, np.ndarray]:
        del self.labels[index]
        moment, self.moments = self.moments[index], np.delete(self.moments, index, 0)
        return self.counts.pop(index), moment
