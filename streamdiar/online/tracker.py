"""What the engine carries from one step to the next, and how a step's posteriors become labels."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from streamdiar.clock import FRAME_RATE
from streamdiar.frontend.activity import LOCAL_SPEAKERS
from streamdiar.frontend.segments import Segments
from streamdiar.inference.decisions import choose_speakers, confidences
from streamdiar.inference.evidence import Evidence
from streamdiar.inference.labelled import Cut, Labelled
from streamdiar.online import window
from streamdiar.online.labels import Labels, Matching
from streamdiar.online.names import Names
from streamdiar.settings import Settings
from streamdiar.speakers.memory import NO_LABEL, Memory
from streamdiar.speakers.model import SpeakerModel
from streamdiar.speakers.observations import Observations
from streamdiar.speakers.recognition import recognise
from streamdiar.speakers.voices import NamedVoices

ALIAS_PATIENCE_FRAMES = 20 * FRAME_RATE  # an alias is for good, and two speakers who merge may soon part again


@dataclass
class Tracker:
    memory: Memory
    speaker: np.ndarray  # (LOCAL_SPEAKERS, window segments), as last inferred
    label: np.ndarray  # (LOCAL_SPEAKERS, window segments), as given out
    labels: Labels = field(default_factory=Labels)
    scatter: np.ndarray = field(default_factory=lambda: np.zeros(2))  # sums that give the recording its scale
    frames: int = 0  # heard so far
    final_frames: int = 0

    @classmethod
    def start(cls, model: SpeakerModel, settings: Settings) -> Self:
        shape = LOCAL_SPEAKERS, settings.timing.window // settings.timing.segment
        return cls(Memory.empty(model.evidence_size), np.full(shape, window.UNDECIDED), np.full(shape, NO_LABEL))

    def step(
        self,
        segments: Segments,
        model: SpeakerModel,
        voices: NamedVoices | None,
        names: Names,
        settings: Settings,
        cut: Cut,
    ) -> Labelled:
        """Label a window that has moved on by one step.

        An early step leaves the window where it was. When handing over, all of it enters the memory.
        """
        heard, final_from = self.frames + settings.timing.step, self.final_frames
        self.final_frames = max(final_from, heard - settings.timing.ahead if cut.end is None else cut.end)
        patience = 0 if cut.is_last else ALIAS_PATIENCE_FRAMES
        if not len(segments.local):
            merged = {}
            if len(memory := self.memory) and (cut.is_last or self.labels.orphaned_at):
                matching = Matching(memory.speaker, memory.label, memory.seconds, memory.speaker.max() + 1)
                merged = self._merge_labels(matching, heard, patience)
            self._move_on(settings, cut)
            return Labelled.silence(heard, self.final_frames, merged)

        cells, remembered = (segments.local, segments.position), len(self.memory)
        starts = heard - settings.timing.window + segments.position * settings.timing.segment
        frames = starts[:, None] + np.arange(settings.timing.segment)
        undecided = segments.active & (frames >= final_from)
        unsettled = undecided.any(1)
        observations, likelihood = Observations(segments, model, settings), model.likelihood.scaled(self.scatter)
        cannot_link = observations.cannot_link(self.memory, heard - settings.timing.window)
        fit = window.infer(
            observations,
            cannot_link,
            self.speaker[cells],
            unsettled,
            self.memory,
            likelihood,
            model.opening_cost,
            settings,
        )
        posteriors = fit.posteriors[remembered:]
        speakers = choose_speakers(posteriors, segments.position, segments.active)
        self.memory.speaker = fit.posteriors[:remembered].argmax(1)
        self.speaker.fill(window.UNDECIDED)
        self.speaker[cells] = speakers

        seconds = np.concatenate([self.memory.seconds, segments.seconds])
        spoken = seconds @ fit.posteriors
        matching = Matching(
            np.concatenate([self.memory.speaker, speakers]),
            np.concatenate([self.memory.label, self.label[cells]]),
            seconds,
            posteriors.shape[1],
        )
        in_time = np.where(undecided, frames, heard).min(1).argsort(kind="stable")
        self.labels.complete(matching, speakers[in_time[unsettled[in_time]]], settings.most_speakers, names.given)
        labels, confidence = matching.label_of[speakers], confidences(posteriors, speakers, spoken)

        final = undecided & (frames < self.final_frames)
        pending = segments.active & (frames >= self.final_frames) & (cut.end is None)
        given = final.any(1)
        if cut.early:  # the whole step may give its new speech to another local speaker
            new = given & (starts >= self.frames)
            self.label[:, segments.position[new]] = labels[new]
        self.label[segments.local[given], segments.position[given]] = labels[given]
        self.labels.count = max(self.labels.count, int(labels[given].max(initial=NO_LABEL)) + 1)
        merged, recognised = self._merge_labels(matching, heard, patience), None
        if voices:
            known = matching.label_of.tolist()
            found = recognise(voices, model, fit, spoken, [names.recognised.get(label) for label in known], settings)
            recognised = {label: name for label, name in zip(known, found, strict=True) if name and label != NO_LABEL}
        if not cut.early:
            evidence, leaving = fit.evidence.rows(slice(remembered, None)), segments.position < _leaving(settings, cut)
            self.scatter = self.scatter + observations.scatter(evidence, leaving)
            self._remember(segments, evidence, frames, leaving)
            self.memory.shrink_to(settings.memory, model.likelihood.points)
        self._move_on(settings, cut)
        return Labelled(heard, self.final_frames, frames, final, pending, labels, confidence, merged, recognised)

    def _merge_labels(self, matching: Matching, now: int, patience: int) -> dict[int, int]:
        heirs = self.labels.aliases(matching, now, patience)
        for label, heir in heirs.items():
            self.label[self.label == label] = heir
            self.memory.label[self.memory.label == label] = heir
        return heirs

    def _remember(self, segments: Segments, evidence: Evidence, frames: np.ndarray, leaving: np.ndarray) -> None:
        """Move the segments that are about to leave the window into the memory."""
        for index in np.flatnonzero(leaving):
            cell = segments.local[index], segments.position[index]
            self.memory.add(
                evidence.weight[index],
                evidence.moment[index],
                segments.seconds[index],
                self.speaker[cell],
                self.label[cell],
                segments.local[index],
                range(frames[index, 0], frames[index, -1] + 1),
            )

    def _move_on(self, settings: Settings, cut: Cut) -> None:
        if cut.early:
            return
        self.frames, leaving = self.frames + settings.timing.step, _leaving(settings, cut)
        for table, empty in ((self.speaker, window.UNDECIDED), (self.label, NO_LABEL)):
            table[:, :-leaving] = table[:, leaving:]
            table[:, -leaving:] = empty


def _leaving(settings: Settings, cut: Cut) -> int:
    """How many segments leave the window."""
    return (settings.timing.window if cut.handing_over else settings.timing.step) // settings.timing.segment
