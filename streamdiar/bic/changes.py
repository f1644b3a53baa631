"""Speaker changes by ΔBIC on a sliding window of speech, live or offline (BIC paper, section IV-C)."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from streamdiar.bic.criterion import delta_bic, frame_sums
from streamdiar.clock import FRAME_RATE
from streamdiar.inference.evidence import Evidence
from streamdiar.settings import Settings

HOP = 20  # frames of speech between two windows
PEAK_FRAMES = 40  # a detection is a peak if no higher one follows this soon
SHIFTS = np.arange(-40, 41, 4)  # of a change point, in refinement
LEAST_PIECE_FRAMES = 40
PAUSE_ODDS = 60.0  # in refinement, for a cut that falls on a pause
LONG_PAUSE_FRAMES = 40


class Piece(NamedTuple):
    """Speech with no change in it."""

    frames: np.ndarray
    rows: np.ndarray
    change: int | None  # the frame at which the next speaker starts, if a change is what ended it


@dataclass
class Cutter:
    """Cuts speech into pieces as it arrives. Positions count frames of speech from the oldest that it holds."""

    frames: np.ndarray
    rows: np.ndarray
    middle: int  # of the next window
    start: int = 0  # of the open piece
    peak: int = 0
    peak_value: float = 0.0
    last_value: float = 0.0

    @classmethod
    def empty(cls, size: int, settings: Settings) -> Self:
        return cls(np.zeros(0, int), np.zeros((0, size), np.float32), _half_window(settings))

    def add(self, frames: np.ndarray, rows: np.ndarray, longest: int, settings: Settings) -> list[Piece]:
        """The pieces that these frames of speech complete. With no change, one ends after `longest` frames."""
        self.frames, self.rows = np.concatenate([self.frames, frames]), np.concatenate([self.rows, rows])
        half, pieces = _half_window(settings), []
        middles = np.arange(self.middle, len(self.frames) - half + 1, HOP)
        if not len(middles):
            return []
        cells = frame_sums(self.rows[middles[0] - half : middles[-1] + half].reshape(-1, HOP, self.rows.shape[1]))
        lags = np.arange(len(cells.weight)) - np.arange(len(middles))[:, None]
        before, after = (cells.summed((lags // (half // HOP) == side).T.astype(float)) for side in (0, 1))
        for middle, value in zip(
            middles.tolist(), delta_bic(before, after, settings.penalties[0]).tolist(), strict=True
        ):
            if value > max(self.peak_value, self.last_value):
                self.peak, self.peak_value = middle, value
            elif self.peak_value and middle - self.peak >= PEAK_FRAMES:
                pieces += self._cut_at_peak(middle + half, settings)
            elif not self.peak_value and middle + SHIFTS[0] - LEAST_PIECE_FRAMES - self.start >= longest:
                pieces += self._close(self.start + longest, None)
            self.last_value, self.middle = value, middle + HOP
        self._forget(min(self.start, max(0, self.middle - PEAK_FRAMES - 2 * half)))
        return pieces

    def finish(self, settings: Settings) -> list[Piece]:
        pieces = self._cut_at_peak(len(self.frames), settings) if self.peak_value else []
        return pieces + self._close(len(self.frames), None)

    def _cut_at_peak(self, heard: int, settings: Settings) -> list[Piece]:
        self.peak_value = 0.0
        cuts = self.peak + (SHIFTS if settings.refinement == "window" else np.zeros(1, int))
        cuts = cuts[(cuts >= self.start + LEAST_PIECE_FRAMES) & (cuts <= heard - LEAST_PIECE_FRAMES)]
        if not len(cuts):
            return []
        cut = int(cuts[0]) if len(cuts) == 1 else self._refine(cuts, heard, settings)
        return self._close(cut, int(self.frames[cut]))

    def _refine(self, cuts: np.ndarray, heard: int, settings: Settings) -> int:
        """Window refinement: grow the window, move its dividing point, and keep the one with the highest ΔBIC."""
        first = max(self.start, self.peak - 2 * _half_window(settings))
        between = self.rows[cuts[0] : cuts[-1]].reshape(len(cuts) - 1, -1, self.rows.shape[1])
        parts = self.rows[None, first : cuts[0]], between, self.rows[None, cuts[-1] : heard]
        counts, moments = (column.cumsum(0) for column in Evidence.joined(*map(frame_sums, parts)))
        before, after = (
            Evidence(counts[:-1], moments[:-1]),
            Evidence(counts[-1] - counts[:-1], moments[-1] - moments[:-1]),
        )
        gaps = np.diff(self.frames[cuts[0] - 1 : cuts[-1] + len(between[0])]).reshape(len(cuts), -1)
        best = (delta_bic(before, after, settings.penalties[0]) + PAUSE_ODDS * (gaps.max(1) > 1)).argmax()
        return int(cuts[best] + gaps[best].argmax())

    def _close(self, end: int, change: int | None) -> list[Piece]:
        """A long pause ends a piece too: turns too short for the window would otherwise stay mixed."""
        edges = [self.start]
        for resumed in self.start + 1 + np.flatnonzero(np.diff(self.frames[self.start : end]) > LONG_PAUSE_FRAMES):
            if min(resumed - edges[-1], end - resumed) >= LEAST_PIECE_FRAMES:
                edges.append(int(resumed))
        self.start = end
        return [
            Piece(self.frames[first:stop].copy(), self.rows[first:stop], change if stop == end else None)
            for first, stop in zip(edges, [*edges[1:], end], strict=True)
            if stop > first
        ]

    def _forget(self, count: int) -> None:
        self.frames, self.rows = self.frames[count:], self.rows[count:]
        self.start, self.middle, self.peak = self.start - count, self.middle - count, max(0, self.peak - count)


def _half_window(settings: Settings) -> int:
    return round(settings.change_window * FRAME_RATE / 2 / HOP) * HOP
