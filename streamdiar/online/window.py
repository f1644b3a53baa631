"""One step of inference: the VB-HMM on the sliding window, together with the speaker memory."""

import numpy as np

from streamdiar.frontend.segments import Segments
from streamdiar.inference import clustering, vbhmm
from streamdiar.inference.clustering import CountPrior, one_hot
from streamdiar.inference.evidence import Evidence
from streamdiar.settings import Settings
from streamdiar.speakers.memory import Memory
from streamdiar.speakers.model import SpeakerModel
from streamdiar.speakers.observations import Observations

UNDECIDED = -1
SCOUTED_SEGMENTS = 20
LEAST_SCOUTED_SEGMENTS = 3
CUTS = 2  # a short reply has a change at each end
# Every step tries again to split a speaker, and one who has talked for long offers more chances to be wrong.
COST_SLOPE = 3.5
COST_SECONDS = 10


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
    VB can empty a speaker but never open one, so each step proposes a few, and keeps those that earn their place.
    """
    observations = Observations(segments, model, settings)

    def refined(speakers: np.ndarray) -> Evidence:
        return Evidence.joined(memory.evidence, observations.evidence(speakers[len(memory) :]))

    start = _continue_speakers(earlier, observations.continues)
    known = max(start.max(), memory.speaker.max(initial=UNDECIDED)) + 1
    groups = np.concatenate([memory.speaker, _propose_newcomers(start, unsettled, known, observations)])
    evidence = refined(groups)

    # Two people may have been taken for one: offer to split whoever spoke last.
    members = np.flatnonzero(groups == start[np.argmax(np.where(start == UNDECIDED, -1, segments.position))])
    if len(members) > 1 and members[0] < len(memory):
        own = evidence.rows(members)
        groups[members[clustering.bisect(model.likelihood.points(own), own.weight)]] = groups.max() + 1

    seconds, cannot_link = np.concatenate([memory.seconds, segments.seconds]), observations.cannot_link()
    cost = model.opening_cost + COST_SLOPE * np.log1p(seconds.sum() / max(known, 1) / COST_SECONDS)
    prior = CountPrior(cost, settings.new_speaker_seconds, settings.most_speakers)
    groups = clustering.agglomerate(
        model.likelihood, evidence, seconds, groups, prior, observations.links() - cannot_link
    )

    posteriors = one_hot(groups, groups.max() + 1)
    stay = np.concatenate([np.zeros(len(memory)), observations.stay])
    chain = vbhmm.Chain(stay, vbhmm.speaker_prior(seconds @ posteriors), cannot_link)
    return vbhmm.fit(model.likelihood, chain, posteriors, evidence, settings.iterations, refined)


def _continue_speakers(earlier: np.ndarray, continues: np.ndarray) -> np.ndarray:
    """Give each new segment the speaker of its neighbour, if it runs on from or into one."""
    speakers = earlier.copy()
    for index in np.flatnonzero((earlier == UNDECIDED) & continues):
        speakers[index] = speakers[index - 1]
    for index in np.flatnonzero((speakers[:-1] == UNDECIDED) & continues[1:])[::-1]:
        speakers[index] = speakers[index + 1]
    return speakers


def _propose_newcomers(
    speakers: np.ndarray, unsettled: np.ndarray, first_free: int, observations: Observations
) -> np.ndarray:
    """Make speakers of each run of speech that is not final yet, cut where it may hide changes."""
    run = np.cumsum(~observations.continues | (speakers != np.roll(speakers, 1)))
    is_open = np.bincount(run, unsettled | (speakers == UNDECIDED)) > 0
    groups = np.where(is_open[run], first_free + run, speakers)
    for number in np.flatnonzero(is_open).tolist():
        rest = np.flatnonzero(run == number)[-SCOUTED_SEGMENTS:]
        for _ in range(CUTS):
            if len(rest) > LEAST_SCOUTED_SEGMENTS:
                rest = rest[observations.likeliest_change(rest) :]
                groups[rest] += run[-1]
    return groups
