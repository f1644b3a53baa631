"""What the engine carries from one step to the next, and how a step's posteriors become turns."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from streamdiar.clock import FRAME_RATE
from streamdiar.frontend.activity import LOCAL_SPEAKERS
from streamdiar.frontend.segments import Segments
from streamdiar.inference.decisions import choose_speakers, confidences, make_turns
from streamdiar.inference.evidence import Evidence
from streamdiar.online import window
from streamdiar.online.labels import Labels, Matching
from streamdiar.online.names import Names
from streamdiar.settings import Settings
from streamdiar.speakers.memory import NO_LABEL, Memory
from streamdiar.speakers.model import SpeakerModel
from streamdiar.speakers.recognition import recognise
from streamdiar.speakers.voices import NamedVoices
from streamdiar.turns import Alias, Update, anonymous

ALIAS_PATIENCE_FRAMES = 20 * FRAME_RATE


@dataclass
class Tracker:
    memory: Memory
    speaker: np.ndarray  # (LOCAL_SPEAKERS, window segments), as last inferred
    label: np.ndarray  # (LOCAL_SPEAKERS, window segments), as given out
    labels: Labels = field(default_factory=Labels)
    names: Names = field(default_factory=Names)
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
        settings: Settings,
        end: int | None,
        *,
        flush: bool = False,
    ) -> Update:
        """Label a window that has moved on by one step. `end` is the stream's last frame, once it has ended.

        With `flush`, the whole window becomes final and enters the memory, and the next one starts empty.
        """
        self.frames += settings.timing.step
        final_from = self.final_frames
        ahead = 0 if flush else settings.timing.ahead
        leaving = (settings.timing.window if flush else settings.timing.step) // settings.timing.segment
        self.final_frames = max(final_from, self.frames - ahead if end is None else end)
        if not len(segments.local):
            self._slide(leaving)
            return Update((), (), self.final_frames / FRAME_RATE)

        cells, remembered = (segments.local, segments.position), len(self.memory)
        starts = self.frames - settings.timing.window + segments.position * settings.timing.segment
        frames = starts[:, None] + np.arange(settings.timing.segment)
        undecided = segments.active & (frames >= final_from)
        unsettled = undecided.any(1)
        fit = window.infer(segments, self.speaker[cells], unsettled, self.memory, model, settings)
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
        in_time = np.where(undecided, frames, self.frames).min(1).argsort(kind="stable")
        self.labels.complete(matching, speakers[in_time[unsettled[in_time]]], settings.most_speakers)
        labels, confidence = matching.label_of[speakers], confidences(posteriors, speakers, spoken)

        final = undecided & (frames < self.final_frames)
        pending = segments.active & (frames >= self.final_frames) & (end is None)
        given = final.any(1)
        self.label[segments.local[given], segments.position[given]] = labels[given]
        self.labels.count = max(self.labels.count, int(labels[given].max(initial=NO_LABEL)) + 1)
        aliases = self._apply_aliases(matching, ALIAS_PATIENCE_FRAMES if end is None else 0)
        if voices:
            known = matching.label_of.tolist()
            found = recognise(voices, model, fit, spoken, [self.names.given.get(label) for label in known], settings)
            names = {label: name for label, name in zip(known, found, strict=True) if name and label != NO_LABEL}
            aliases += self.names.update(names, set(labels[given].tolist()), self.frames, is_last=end is not None)
        self._remember(segments, fit.evidence.rows(slice(remembered, None)), leaving)
        self.memory.shrink_to(settings.memory, model.likelihood.points)
        self._slide(leaving)
        return Update(
            make_turns(final, frames, labels, confidence, self.names),
            make_turns(pending, frames, labels, confidence, self.names),
            self.final_frames / FRAME_RATE,
            tuple(aliases),
        )

    def _apply_aliases(self, matching: Matching, patience: int) -> list[Alias]:
        heirs = self.labels.aliases(matching, self.frames, patience)
        for label, heir in heirs.items():
            self.label[self.label == label] = heir
            self.memory.label[self.memory.label == label] = heir
        return [Alias(anonymous(label), self.names(heir)) for label, heir in heirs.items()]

    def _remember(self, segments: Segments, evidence: Evidence, leaving: int) -> None:
        """Move the segments that are about to leave the window into the memory."""
        self.memory.close_pieces_except(segments.local)
        for index in np.flatnonzero(segments.position < leaving):
            cell = segments.local[index], segments.position[index]
            self.memory.add(
                evidence.weight[index],
                evidence.moment[index],
                segments.seconds[index],
                self.speaker[cell],
                self.label[cell],
                segments.local[index],
            )

    def _slide(self, step: int) -> None:
        for table, empty in ((self.speaker, window.UNDECIDED), (self.label, NO_LABEL)):
            table[:, :-step] = table[:, step:]
            table[:, -step:] = empty
