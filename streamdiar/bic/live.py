"""Live BIC: ΔBIC cuts speech into pieces, the pieces teach a Gaussian for each speaker, and those label each step."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from streamdiar.bic.changes import Cutter
from streamdiar.bic.criterion import frame_sums, moment_size
from streamdiar.bic.listener import Listener
from streamdiar.bic.speakers import BicSpeakers
from streamdiar.clock import FRAME_RATE
from streamdiar.inference.decisions import LARGEST_LOG_ODDS
from streamdiar.inference.labelled import Cut, Labelled
from streamdiar.inference.vbhmm import forward_backward
from streamdiar.settings import Settings

CELL_FRAMES = 12  # that share a label
LONGEST_PIECE_FRAMES = 200
FRAME_WORTH = 0.07  # neighbouring frames are far from independent
SPEECH_STAY, PAUSE_STAY = 0.99, 0.7  # the chance that a cell has the speaker of the one before it
# A posterior takes the speakers as known, and averages 0.99 where four labels in five are right. These are a logistic
# regression of "the label is right" on the evaluation sets, as a fallback and alone.
CONFIDENCE_BIAS, ODDS_WEIGHT = -0.5, 0.64
ONLY_SPEAKER_CONFIDENCE = 0.64  # a second person may not have been found yet


@dataclass
class BicTracker:
    cutter: Cutter
    speakers: BicSpeakers
    belief: np.ndarray  # by label: the chance that it has the last final frame
    frames: int = 0  # heard so far
    final_frames: int = 0

    @classmethod
    def start(cls, size: int, settings: Settings, frames: int = 0) -> Self:
        return cls(Cutter.empty(size, settings), BicSpeakers.empty(moment_size(size)), np.zeros(0), frames, frames)

    def step(self, listener: Listener, settings: Settings, cut: Cut) -> Labelled:
        """Label what the listener has heard since the last final frame."""
        now = self.frames + settings.timing.step
        first, count = self.final_frames, now - self.final_frames
        self.final_frames = max(first, now - settings.timing.ahead if cut.end is None else cut.end)
        self.frames = self.frames if cut.early else now
        speech, rows, settled = listener.speech(count, settings), listener.rows.last(count), self.final_frames - first

        heard = np.flatnonzero(speech[:settled])
        pieces = self.cutter.add(first + heard, rows[heard], LONGEST_PIECE_FRAMES, settings) if len(heard) else []
        if cut.end is not None and not cut.early:
            pieces += self.cutter.finish(settings)
        merged: dict[int, int] = {}
        for piece in pieces:
            # As a fallback, it leaves the full engine's speakers apart: that knows better.
            merged |= self.speakers.learn(frame_sums(piece.rows[None]), settings, may_merge=settings.method == "bic")
        changes = tuple(piece.change for piece in pieces if piece.change is not None)

        # The last cell is filled up with frames that do not sound.
        offsets = np.arange(-(-count // CELL_FRAMES) * CELL_FRAMES).reshape(-1, CELL_FRAMES)
        sounding = speech.take(offsets, mode="clip") & (offsets < count)
        labels, confidence = self._label(rows.take(offsets, 0, mode="clip"), sounding, settled)
        final, pending = sounding & (offsets < settled), sounding & (offsets >= settled) & (cut.end is None)
        for label, given in zip(labels.tolist(), final.sum(1).tolist(), strict=True):
            self.speakers.note_given(label, given / FRAME_RATE)
        frames = first + offsets
        return Labelled(now, self.final_frames, frames, final, pending, labels, confidence, merged, changes=changes)

    def _label(self, cells: np.ndarray, sounding: np.ndarray, settled: int) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's label, and the chance that it is right."""
        known = self.speakers.labels
        if len(known) < 2:
            return np.full(len(cells), known.max(initial=0)), np.full(len(cells), ONLY_SPEAKER_CONFIDENCE)
        if len(self.belief) < self.speakers.count:
            self.belief = np.append(self.belief, np.zeros(self.speakers.count - len(self.belief)))
        emissions = FRAME_WORTH * self.speakers.log_likelihoods(frame_sums(cells, sounding))
        emissions = np.concatenate([np.log(self.belief[None, known] + 1e-6), emissions])
        stay = np.append(0, np.where(sounding.any(1), SPEECH_STAY, PAUSE_STAY))
        posteriors, _ = forward_backward(emissions, stay, np.full(len(known), 1 / len(known)))
        self.belief[known] = posteriors[settled // CELL_FRAMES]
        log_odds = logit(np.minimum(posteriors[1:].max(1), expit(LARGEST_LOG_ODDS)))
        return known[posteriors[1:].argmax(1)], expit(CONFIDENCE_BIAS + ODDS_WEIGHT * np.arcsinh(log_odds))
