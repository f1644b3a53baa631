"""Which speakers are named voices. Anyone may be a stranger."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from streamdiar.inference.evidence import Evidence
from streamdiar.inference.vbhmm import Fit
from streamdiar.settings import Settings
from streamdiar.speakers.model import SpeakerModel
from streamdiar.speakers.voices import NamedVoices

STRANGER_ODDS = -4.0  # what two people seldom reach, unless a channel makes them alike
RIVAL_SHARE = 0.4  # of what a runner-up has over that, which is then likely to be in the winner's odds too
SHARING_SECONDS = 8.0  # two speakers who are heard for less may both resemble a voice by chance
KEEP_ODDS = 1.0  # in favour of the name that a speaker has already, so that it does not flicker


def recognise(
    voices: NamedVoices, model: SpeakerModel, fit: Fit, spoken: np.ndarray, held: list[str | None], settings: Settings
) -> list[str | None]:
    """A name or None for each speaker, given their (S,) seconds and the names `held` until now.

    Each name goes to its likeliest speaker. A second one who has been heard for long may share it, which mends a
    person whom the engine has split, unless the caller has said how many people there are.
    """
    heard = np.flatnonzero(spoken > 0)
    speakers = fit.evidence.summed(fit.posteriors[:, heard])
    gains = model.likelihood.merge_gains(Evidence.joined(speakers, voices.totals))
    odds = _open_set_odds(gains[: len(heard), len(heard) :], model.name_odds)
    odds += KEEP_ODDS * (np.array(held, object)[heard, None] == np.array(voices.names, object))
    may_share = (spoken[heard] >= SHARING_SECONDS) & (settings.least_speakers == 1)
    chosen = {row: odds[row].argmax() for row in np.flatnonzero(may_share).tolist()}
    pairs = zip(*linear_sum_assignment(np.maximum(odds, 0), maximize=True), strict=True)
    chosen |= {row: voice for row, voice in pairs if odds[row, voice] > 0}
    found = {int(heard[row]): voices.names[voice] for row, voice in chosen.items() if odds[row, voice] > 0}
    return [found.get(speaker) for speaker in range(len(spoken))]


def _open_set_odds(odds: np.ndarray, name_odds: float) -> np.ndarray:
    """(speakers, voices): against a stranger, who is the likelier to resemble some voice the more there are.

    The best of many chance matches grows with the logarithm of their number, and faster where they run high.
    """
    rivals = np.maximum(_best_of_the_others(odds), _best_of_the_others(odds.T).T)
    return odds - name_odds * (1 + 0.5 * np.log(odds.shape[1])) - RIVAL_SHARE * (rivals - STRANGER_ODDS)


def _best_of_the_others(odds: np.ndarray) -> np.ndarray:
    """For each entry, the best of the rest of its row, and at least a stranger's."""
    second, best = np.sort(np.c_[odds, np.full((len(odds), 2), STRANGER_ODDS)])[:, -2:, None].transpose(1, 0, 2)
    return np.where(odds < best, best, second)
