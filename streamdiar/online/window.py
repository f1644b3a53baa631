"""One step of inference: the VB-HMM on the sliding window, together with the speaker memory."""

import numpy as np

from streamdiar.frontend.segments import Segments
from streamdiar.inference import clustering, vbhmm
from streamdiar.inference.clustering import CountPrior, one_hot
from streamdiar.inference.evidence import Evidence
from streamdiar.online.memory import Memory
from streamdiar.settings import Settings
from streamdiar.speakers.model import SpeakerModel
from streamdiar.speakers.observer import Observer

UNDECIDED = -1
PRIOR_POWER = 0.5
COST_SLOPE = 0.0
SCOUT = 0
SCOUT_NEW = 0.0
RECENT = 0.0
RECENT_T = 10.0
MERGE_AFTER = 0


def infer(
    segments: Segments,
    earlier: np.ndarray,
    unsettled: np.ndarray,
    memory: Memory,
    model: SpeakerModel,
    settings: Settings,
) -> vbhmm.Fit:
    """Posteriors for the memory's pieces, followed by the window's segments.

    `earlier` (M,) holds the last step's speakers, and `unsettled` (M,) marks the segments that are not final yet.
    """
    observer = Observer(segments, model, settings)

    def refined(speakers: np.ndarray) -> Evidence:
        return Evidence.joined(memory.evidence, observer.evidence(speakers[len(memory) :]))

    seconds, rivalry = np.concatenate([memory.seconds, segments.seconds]), observer.rivalry()
    start = _continue_speakers(earlier, observer.continues)
    known = np.concatenate([memory.speaker, start])
    evidence = refined(known)

    groups = known.copy()
    groups[len(memory) :] = _detach_open_runs(start, observer.continues, unsettled, known.max() + 1)
    talking = start[np.argmax(np.where(start == UNDECIDED, -1, segments.position))]
    members = np.flatnonzero(groups == talking)
    if len(members) > 1 and members[0] < len(memory):
        own = evidence.rows(members)
        groups[members[clustering.bisect(model.voices.points(own), own.weight)]] = groups.max() + 1
    cost = model.opening_cost + COST_SLOPE * np.log1p(seconds.sum() / max(known.max() + 1, 1) / 10)
    prior = CountPrior(cost, settings.new_speaker_seconds, settings.most_speakers)
    groups = clustering.agglomerate(model.voices, evidence, seconds, groups, prior, observer.links() - rivalry)

    posteriors = one_hot(groups, groups.max() + 1)
    shares = (1 + seconds @ posteriors) ** PRIOR_POWER
    if RECENT:
        age = np.cumsum(seconds[::-1])[::-1]
        r = (seconds * np.exp(-age / RECENT_T) * np.append(np.ones(len(memory)), ~unsettled)) @ posteriors + 1e-3
        shares = (1 - RECENT) * shares / shares.sum() + RECENT * r / r.sum()
    chain = vbhmm.Chain(np.concatenate([np.zeros(len(memory)), observer.stay]), shares / shares.sum(), rivalry)
    return vbhmm.fit(model.voices, chain, posteriors, evidence, settings.iterations, refined)


def _continue_speakers(earlier: np.ndarray, continues: np.ndarray) -> np.ndarray:
    """Give each new segment the speaker of its neighbour, if it runs on from or into one."""
    speakers = earlier.copy()
    for index in np.flatnonzero((earlier == UNDECIDED) & continues):
        speakers[index] = speakers[index - 1]
    for index in np.flatnonzero((speakers[:-1] == UNDECIDED) & continues[1:])[::-1]:
        speakers[index] = speakers[index + 1]
    return speakers


def _detach_open_runs(speakers: np.ndarray, continues: np.ndarray, unsettled: np.ndarray, first_free: int) -> np.ndarray:
    """Make a speaker of each run of speech that is still going on, so that it has to earn its merge."""
    run = np.cumsum(~continues | (speakers != np.roll(speakers, 1)))
    is_open = np.bincount(run, unsettled | (speakers == UNDECIDED)) > 0
    return np.where(is_open[run], first_free + run, speakers)
