"""Which speakers are named voices."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from streamdiar.inference.evidence import Evidence
from streamdiar.inference.vbhmm import Fit
from streamdiar.settings import Settings
from streamdiar.speakers.model import SpeakerModel
from streamdiar.speakers.voices import NamedVoices

NAME_ODDS = 3.5  # log odds that a name needs: a wrong one costs more than none
SHARING_SECONDS = 8.0
KEEP_ODDS = 1.0  # in favour of the name that a speaker has already


def recognise(
    voices: NamedVoices, model: SpeakerModel, fit: Fit, spoken: np.ndarray, held: list[str | None], settings: Settings
) -> list[str | None]:
    """A name or None for each speaker, given their (S,) seconds and the names `held` until now.

    Each name goes to its likeliest speaker. A second one who has been heard for long may share it, which mends a
    person whom the engine has split, unless the caller has said how many people there are.
    """
    speakers, count = fit.evidence.summed(fit.posteriors), len(spoken)
    odds = model.likelihood.merge_gains(Evidence.joined(speakers, voices.totals))[:count, count:] - NAME_ODDS
    odds += KEEP_ODDS * np.array([[name == own for name in voices.names] for own in held])
    may_share = (spoken >= SHARING_SECONDS) & (settings.least_speakers == 1)
    chosen = {speaker: odds[speaker].argmax() for speaker in np.flatnonzero(may_share).tolist()}
    pairs = zip(*linear_sum_assignment(np.maximum(odds, 0), maximize=True), strict=True)
    chosen |= {speaker: voice for speaker, voice in pairs if odds[speaker, voice] > 0}
    return [voices.names[chosen[s]] if s in chosen and odds[s, chosen[s]] > 0 else None for s in range(count)]
