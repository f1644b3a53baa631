"""Short fixed-length segments, with additive statistics for each local speaker who sounds in one."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from streamdiar.clock import FRAME_RATE
from streamdiar.frontend.activity import LOCAL_SPEAKERS, OVERLAP, SPEECH, probabilities
from streamdiar.settings import Settings

OVERLAP_WEIGHT = 0.05  # a speaker who is never alone still needs an embedding, however little it is trusted
LEAST_WEIGHT = 1e-3


class Encoder(Protocol):
    """The part of a speaker model that turns frames into additive statistics."""

    stride: int  # frames for each output
    channels: int  # of an output
    context_frames: int  # earlier audio that it hears with each step's; a multiple of the stride

    def frame_outputs(self, features: np.ndarray) -> np.ndarray:
        """(frames, BANDS) of log mel features to (frames / stride, channels)."""

    def statistics(self, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(M, outputs, channels) and (M, outputs) weights to (M, statistics). Those of two stretches sum to both's."""


@dataclass(frozen=True)
class Segments:
    """M segments of a window, ordered by local speaker and then by time. Two at one time make two segments."""

    local: np.ndarray  # (M,) which local speaker
    position: np.ndarray  # (M,) in segments from the window's start
    seconds: np.ndarray  # (M,) of that speaker alone
    statistics: np.ndarray  # (M, statistics)
    active: np.ndarray  # (M, frames in a segment): where the speaker sounds

    def rows(self, which: np.ndarray) -> Segments:
        return Segments(*(column[which] for column in vars(self).values()))


def cut_segments(votes: np.ndarray, outputs: np.ndarray, encoder: Encoder, settings: Settings) -> Segments:
    """Segments from a window's activity votes (frames, columns) and encoder outputs (frames / stride, channels)."""
    chances, length = probabilities(votes), settings.timing.segment
    active = active_speakers(chances, settings)
    alone = chances[:, :LOCAL_SPEAKERS].T - (1 - OVERLAP_WEIGHT) * chances[:, OVERLAP]
    shape = LOCAL_SPEAKERS, -1, length
    local, position = np.nonzero(active.reshape(shape).any(2))
    active, alone = active.reshape(shape)[local, position], alone.reshape(shape)[local, position]
    outputs = outputs.reshape(-1, length // encoder.stride, encoder.channels)[position]
    # Frames that proved to be speech only after the encoder had passed them over have no outputs.
    alone *= outputs.any(2).repeat(encoder.stride, 1)
    weights = (np.maximum(alone, LEAST_WEIGHT) * active).reshape(*outputs.shape[:2], encoder.stride).mean(2)
    seconds = weights.sum(1, dtype=float) * encoder.stride / FRAME_RATE
    return Segments(local, position, seconds, encoder.statistics(outputs, weights), active)


def active_speakers(chances: np.ndarray, settings: Settings) -> np.ndarray:
    """(LOCAL_SPEAKERS, frames) booleans: decide how many people speak in each frame, then take the likeliest.

    A stretch of speech must somewhere be halfway from the threshold to certainty. Music only hovers near it.
    """
    speech = chances[:, SPEECH] > settings.speech_threshold
    run = np.cumsum(~speech)
    speech &= np.bincount(run, chances[:, SPEECH] > (1 + settings.speech_threshold) / 2)[run] > 0
    count = speech * (1 + (chances[:, OVERLAP] > settings.overlap_threshold))
    active = (-chances[:, :LOCAL_SPEAKERS].T).argsort(0).argsort(0) < count
    speakers, edges = np.nonzero(active[:, 1:] != active[:, :-1])
    longest_pause = settings.pause * FRAME_RATE
    for speaker, stop, next_speaker, resume in zip(speakers, edges, speakers[1:], edges[1:], strict=False):
        pause = slice(stop + 1, resume + 1)
        if speaker == next_speaker and resume - stop <= longest_pause and not speech[pause].any():
            active[speaker, pause] = True
    return active
