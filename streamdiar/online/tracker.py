"""What the engine carries from one step to the next, and how a step's posteriors become turns."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from streamdiar.clock import FRAME_RATE
from streamdiar.frontend.activity import VOICES
from streamdiar.frontend.segments import Segments
from streamdiar.inference.gaussian import Evidence
from streamdiar.online import window
from streamdiar.online.labels import NO_LABEL, Labels, Matching, choose_speakers, label_name
from streamdiar.online.memory import Memory
from streamdiar.settings import Settings
from streamdiar.speakers.network import SpeakerNetwork
from streamdiar.turns import Alias, Turn, Update

ALIAS_PATIENCE_FRAMES = 20 * FRAME_RATE


@dataclass
class Tracker:
    memory: Memory
    speaker: np.ndarray  # (VOICES, window segments), as last inferred
    label: np.ndarray  # (VOICES, window segments), as given out
    labels: Labels = field(default_factory=Labels)
    frames: int = 0  # heard so far
    final_frames: int = 0

    @classmethod
    def start(cls, network: SpeakerNetwork, settings: Settings) -> Self:
        shape = VOICES, settings.window_frames // settings.segment_frames
        return cls(Memory.empty(network.dimensions), np.full(shape, window.UNDECIDED), np.full(shape, NO_LABEL))

    def step(self, segments: Segments, network: SpeakerNetwork, settings: Settings, end: int | None = None) -> Update:
        """Label a window that has moved on by one step. `end` is the stream's last frame, once it has ended."""
        self.frames += settings.step_frames
        final_from = self.final_frames
        self.final_frames = max(final_from, self.frames - settings.ahead_frames if end is None else end)
        if not len(segments.voice):
            self._slide(settings)
            return Update((), (), self.final_frames / FRAME_RATE)

        cells, remembered = (segments.voice, segments.position), len(self.memory)
        starts = self.frames - settings.window_frames + segments.position * settings.segment_frames
        frames = starts[:, None] + np.arange(settings.segment_frames)
        unsettled = (segments.active & (frames >= final_from)).any(1)
        fit = window.infer(segments, self.speaker[cells], unsettled, self.memory, network, settings)
        posteriors = fit.posteriors[remembered:]
        speakers = choose_speakers(posteriors, segments.position, segments.active)
        self.memory.speaker = fit.posteriors[:remembered].argmax(1)
        self.speaker.fill(window.UNDECIDED)
        self.speaker[cells] = speakers

        matching = Matching(
            np.concatenate([self.memory.speaker, speakers]),
            np.concatenate([self.memory.label, self.label[cells]]),
            np.concatenate([self.memory.seconds, segments.seconds]),
            posteriors.shape[1],
        )
        in_time = np.where(segments.active & (frames >= final_from), frames, self.frames).min(1).argsort(kind="stable")
        self.labels.complete(matching, speakers[in_time[unsettled[in_time]]], settings.most_speakers)
        labels, confidence = matching.label_of[speakers], posteriors[np.arange(len(speakers)), speakers]

        final = segments.active & (frames >= final_from) & (frames < self.final_frames)
        pending = segments.active & (frames >= self.final_frames) & (end is None)
        given = final.any(1)
        self.label[segments.voice[given], segments.position[given]] = labels[given]
        self.labels.count = max(self.labels.count, int(labels[given].max(initial=NO_LABEL)) + 1)
        aliases = self._apply_aliases(matching, ALIAS_PATIENCE_FRAMES if end is None else 0)
        self._remember(segments, fit.evidence.rows(slice(remembered, None)), settings)
        self._slide(settings)
        return Update(
            _turns(final, frames, labels, confidence),
            _turns(pending, frames, labels, confidence),
            self.final_frames / FRAME_RATE,
            aliases,
        )

    def _apply_aliases(self, matching: Matching, patience: int) -> tuple[Alias, ...]:
        heirs = self.labels.aliases(matching, self.frames, patience)
        for label, heir in heirs.items():
            self.label[self.label == label] = heir
            self.memory.label[self.memory.label == label] = heir
        return tuple(Alias(label_name(label), label_name(heir)) for label, heir in heirs.items())

    def _remember(self, segments: Segments, evidence: Evidence, settings: Settings) -> None:
        """Move the segments that are about to leave the window into the memory."""
        self.memory.close_pieces_except(segments.voice)
        for index in np.flatnonzero(segments.position < settings.step_frames // settings.segment_frames):
            cell = segments.voice[index], segments.position[index]
            self.memory.add(
                evidence.precision[index],
                evidence.moment[index],
                segments.seconds[index],
                self.speaker[cell],
                self.label[cell],
                segments.voice[index],
            )
        self.memory.shrink_to(settings.memory)

    def _slide(self, settings: Settings) -> None:
        step = settings.step_frames // settings.segment_frames
        for table, empty in ((self.speaker, window.UNDECIDED), (self.label, NO_LABEL)):
            table[:, :-step] = table[:, step:]
            table[:, -step:] = empty


def _turns(sounding: np.ndarray, frames: np.ndarray, labels: np.ndarray, confidence: np.ndarray) -> tuple[Turn, ...]:
    """Turns from the (M, frames in a segment) mask and clock of segments with (M,) labels and confidences."""
    rows, frames = np.nonzero(sounding)[0], frames[sounding]
    turns = []
    for label in set(labels[rows].tolist()):
        own = labels[rows] == label
        times, first_seen = np.unique(frames[own], return_index=True)
        chances = confidence[rows[own][first_seen]]
        breaks = [0, *(np.flatnonzero(times[1:] - times[:-1] > 1) + 1).tolist(), len(times)]
        for first, stop in zip(breaks, breaks[1:], strict=False):
            start, end = int(times[first]) / FRAME_RATE, int(times[stop - 1] + 1) / FRAME_RATE
            turns.append(Turn(start, end, label_name(label), round(float(chances[first:stop].mean()), 4)))
    return tuple(sorted(turns, key=lambda turn: (turn.start, turn.speaker)))
