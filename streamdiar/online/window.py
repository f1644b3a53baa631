"""One step of inference: the VB-HMM on the sliding window, together with the speaker memory."""

import numpy as np

from streamdiar.inference import clustering, vbhmm
from streamdiar.inference.clustering import CountPrior, one_hot
from streamdiar.inference.evidence import Evidence, Likelihood
from streamdiar.settings import Settings
from streamdiar.speakers.memory import Memory
from streamdiar.speakers.observations import Observations

UNDECIDED = -1
# A stream is asked at every step whether someone is new, and so has many more chances to be wrong than a file.
LIVE_OPENING_COST = 0.5
EXPECTED_ODDS = 4.0  # in favour of a speaker whom the caller has announced


def infer(
    observations: Observations,
    cannot_link: np.ndarray,
    earlier: np.ndarray,
    unsettled: np.ndarray,
    memory: Memory,
    likelihood: Likelihood,
    opening_cost: float,
    settings: Settings,
) -> vbhmm.Fit:
    """Posteriors for the memory's pieces, followed by the window's segments.

    `earlier` (M,) holds the last step's speakers, and `unsettled` (M,) marks the segments that are not final yet.
    VB can empty a speaker but never open one, so each step proposes a few, and keeps those that earn their place.
    """
    segments = observations.segments

    def refined(speakers: np.ndarray) -> Evidence:
        return Evidence.joined(memory.evidence, observations.evidence(speakers[len(memory) :]))

    start = _continue_speakers(earlier, observations.continues)
    known = max(start.max(), memory.speaker.max(initial=UNDECIDED)) + 1
    # Refined by the speakers so far: cut at its own edges, a false newcomer would look more distinct.
    evidence = Evidence.joined(memory.evidence, observations.evidence(start))
    points, window = likelihood.points(evidence), slice(len(memory), None)
    proposed = _propose_newcomers(start, unsettled, observations.continues, points[window], evidence.weight[window])
    groups = np.concatenate([memory.speaker, np.where(proposed == UNDECIDED, start, known + proposed)])

    # Two people may have been taken for one: offer to split whoever spoke last.
    members = np.flatnonzero(groups == start[np.argmax(np.where(start == UNDECIDED, -1, segments.position))])
    if len(members) > 1 and members[0] < len(memory):
        groups[members[clustering.bisect(points[members], evidence.weight[members])]] = groups.max() + 1

    seconds = np.concatenate([memory.seconds, segments.seconds])
    prior = CountPrior(
        opening_cost + LIVE_OPENING_COST,
        settings.new_speaker_seconds,
        settings.most_speakers,
        expected=settings.least_speakers,
        expected_odds=EXPECTED_ODDS,
    )
    groups = clustering.agglomerate(likelihood, evidence, seconds, groups, prior, observations.bonds(cannot_link))

    posteriors = one_hot(groups, groups.max() + 1)
    stay = np.concatenate([np.zeros(len(memory)), observations.stay])
    chain = vbhmm.Chain(stay, vbhmm.speaker_prior(seconds @ posteriors), cannot_link)
    return vbhmm.fit(likelihood, chain, posteriors, evidence, settings.iterations or 1, refined)


def _continue_speakers(earlier: np.ndarray, continues: np.ndarray) -> np.ndarray:
    """Give each new segment the speaker of its neighbour, if it runs on from or into one."""
    speakers = earlier.copy()
    for index in np.flatnonzero((earlier == UNDECIDED) & continues):
        speakers[index] = speakers[index - 1]
    for index in np.flatnonzero((speakers[:-1] == UNDECIDED) & continues[1:])[::-1]:
        speakers[index] = speakers[index + 1]
    return speakers


def _propose_newcomers(
    speakers: np.ndarray, unsettled: np.ndarray, continues: np.ndarray, points: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Numbers for each run of speech that is not final yet, cut where it may hide a change. The rest get none."""
    run = np.cumsum(~continues | (speakers != np.roll(speakers, 1)))
    is_open = np.bincount(run, unsettled | (speakers == UNDECIDED)) > 0
    groups = np.where(is_open[run], 2 * run, UNDECIDED)
    for number in np.flatnonzero(is_open).tolist():
        if len(own := np.flatnonzero(run == number)) > 1:
            groups[own[clustering.likeliest_change(points[own], weights[own]) :]] += 1
    return groups
