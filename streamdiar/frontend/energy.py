"""The paper's activity detector: log energy and sub-band spectral entropy, against an adaptive noise floor."""

import numpy as np

from streamdiar.audio.ring import Ring
from streamdiar.clock import Timing
from streamdiar.frontend.activity import SPEECH, VOTE_COLUMNS, WEIGHT
from streamdiar.frontend.features import BAND_CENTRES_HZ

SUB_BANDS = 14
FIRST_BAND = int(np.searchsorted(BAND_CENTRES_HZ, 120))
BANDS_EACH = 4  # up to 4 kHz, so that telephone audio fills them all
HISTORY_FRAMES = 800
FLOOR_SMOOTHING_FRAMES = 4
FLOOR_QUANTILE = 0.07
DYNAMIC_RANGE = 1e-3  # sounds this far below the loudest are background, however clean the silence between them
DIGITAL_SILENCE = 1e-8
SMOOTHING_FRAMES = 21
ENERGY_THRESHOLD_DB = 9.0
ENTROPY_DB = 6.0  # what one nat of spectral structure is worth
SOFTNESS_DB = 2.0

_SUB_BAND_SUMS = np.eye(SUB_BANDS, dtype=np.float32).repeat(BANDS_EACH, 0)
_FLOOR_MEANS = np.tile(np.eye(SUB_BANDS, dtype=np.float32), (FLOOR_SMOOTHING_FRAMES, 1)) / FLOOR_SMOOTHING_FRAMES


class EnergyActivity:
    """Needs no download. It hears one local speaker, so it finds no overlap and leaves every change to the VB-HMM."""

    def start(self, timing: Timing) -> Ring:
        return Ring.of_shape(HISTORY_FRAMES, SUB_BANDS)

    def vote_on_all(self, samples: np.ndarray, features: np.ndarray, timing: Timing) -> np.ndarray:
        state, votes = self.start(timing), Ring.of_shape(len(features) + SMOOTHING_FRAMES, VOTE_COLUMNS)
        for step in np.split(features, len(features) // timing.step):
            votes.extend(len(step))
            self.vote(state, samples, step, votes, timing)
        return votes.last(len(features))

    def hear(self, state: Ring, features: np.ndarray) -> None:
        bands = np.exp(features[:, FIRST_BAND : FIRST_BAND + SUB_BANDS * BANDS_EACH])
        state.append(bands @ _SUB_BAND_SUMS)

    def vote(self, state: Ring, block: np.ndarray, features: np.ndarray, votes: Ring, timing: Timing) -> None:
        self.hear(state, features)
        history = state.last(min(state.end, HISTORY_FRAMES))
        above_floor = history[-len(features) - 2 * SMOOTHING_FRAMES :] / _noise_floor(history) + 1
        energy_db = 10 * np.log10(above_floor.mean(1))
        # Against its own floor, noise is flat and has the greatest entropy. Speech has formants.
        shares = above_floor / above_floor.sum(1, keepdims=True)
        structure = np.log(SUB_BANDS) + (shares * np.log(shares)).sum(1)
        chance = 0.5 + 0.5 * np.tanh((energy_db + ENTROPY_DB * structure - ENERGY_THRESHOLD_DB) / (2 * SOFTNESS_DB))
        padded = chance.take(np.arange(len(chance) + SMOOTHING_FRAMES - 1) - SMOOTHING_FRAMES // 2, mode="clip")
        smoothed = np.convolve(padded, np.full(SMOOTHING_FRAMES, 1 / SMOOTHING_FRAMES), "valid")
        smoothed = smoothed[-len(features) - SMOOTHING_FRAMES :]
        new = np.zeros((len(smoothed), VOTE_COLUMNS), np.float32)
        new[:, 0] = new[:, SPEECH] = np.sqrt(smoothed)
        new[:, WEIGHT] = 1
        votes.rewrite_last(new)


def _noise_floor(history: np.ndarray) -> np.ndarray:
    """A low quantile of each sub-band's recent power: even a fast talker pauses."""
    power = history[len(history) % FLOOR_SMOOTHING_FRAMES :].reshape(-1, len(_FLOOR_MEANS)) @ _FLOOR_MEANS
    level = power.sum(1)
    power = power[level >= DIGITAL_SILENCE * level.max()]  # a muted microphone says nothing about the room
    rank = int(FLOOR_QUANTILE * len(power))
    return np.maximum(np.partition(power, rank, 0)[rank], DYNAMIC_RANGE * level.max() / SUB_BANDS**2)
