"""One step of inference: the VB-HMM on the sliding window, together with the speaker memory."""

from dataclasses import dataclass

import numpy as np

from streamdiar.frontend.segments import Segments
from streamdiar.inference import clustering, enhancement, vbhmm
from streamdiar.inference.clustering import CountPrior, one_hot
from streamdiar.inference.gaussian import Evidence
from streamdiar.online.memory import Memory
from streamdiar.settings import Settings
from streamdiar.speakers.network import SpeakerNetwork

UNDECIDED = -1
VOICE_SECONDS = 4.0  # how long the activity detector can be trusted to follow a voice through its silence
TURN_RATE = 0.1  # changes of speaker for each second of one voice's speech
PAUSE_RATE = 0.3  # and of its silence
BLIND_RATE = 3.0  # how much likelier both are when the detector cannot tell voices apart
RIVALRY = 4.0  # log odds against two well-heard voices being one person
RIVALRY_SECONDS = 0.5
PRIOR_POWER = 0.5
RUN_GAP = 1.0
COST_SLOPE = 0.0
KNOWN_BONUS = 4.0
SPLIT = 1
PLAIN_FIRST = 0
HOLD = 0.0


def infer(
    segments: Segments,
    earlier: np.ndarray,
    unsettled: np.ndarray,
    memory: Memory,
    network: SpeakerNetwork,
    settings: Settings,
) -> vbhmm.Fit:
    """Posteriors for the memory's pieces, followed by the window's segments.

    `earlier` (M,) holds the last step's speakers, and `unsettled` (M,) marks the segments that are not final yet.
    """
    model = network.calibration
    gaps = np.diff(segments.position, prepend=-np.inf) * settings.segment - settings.segment
    gaps[1:][np.diff(segments.voice) != 0] = np.inf
    stay = np.exp(-(TURN_RATE * settings.segment + PAUSE_RATE * gaps)) * (gaps < VOICE_SECONDS)
    rivalry = _rivalry(segments, settings)
    start = _continue_speakers(earlier, gaps < RUN_GAP)
    observer = _Observer(segments, stay > 0, memory.evidence, network, settings)
    seconds = np.concatenate([memory.seconds, segments.seconds])

    proposal = _detach_open_runs(start, gaps < RUN_GAP, unsettled, max(start.max(), memory.speaker.max(initial=0)) + 1)
    known = np.concatenate([memory.speaker, start])
    evidence = observer.refined(known if not PLAIN_FIRST else np.zeros_like(known))
    groups = np.concatenate([memory.speaker, proposal])
    talking = start[np.argmax(segments.position + (start >= 0) * 1000)]
    members = np.flatnonzero(groups == talking)
    if SPLIT and len(members) > 1 and (members < len(memory)).any():
        side = clustering.bisect(evidence.rows(members))
        groups[members[side]] = groups.max() + 1
    count = known.max() + 1
    links = np.diag(np.log1p(stay[1:] / (1 - stay[1:]) * 2), 1)
    cost = network.calibration.opening_cost + COST_SLOPE * np.log1p(seconds.sum() / max(count, 1) / 10)
    prior = CountPrior(cost, settings.new_speaker_seconds, settings.speakers or settings.max_speakers)
    groups = clustering.agglomerate(model, evidence, seconds, links + links.T - rivalry, groups, prior)

    posteriors = one_hot(groups, groups.max() + 1)
    shares = (1 + seconds @ posteriors) ** PRIOR_POWER
    chain = vbhmm.Chain(np.concatenate([np.zeros(len(memory)), stay]), shares / shares.sum(), rivalry)
    return vbhmm.fit(model, chain, posteriors, evidence, settings.iterations, observer.refined)


class _Observer:
    """Turns a window's statistics into evidence, anew only when the change points have moved."""

    def __init__(
        self, segments: Segments, linked: np.ndarray, remembered: Evidence, network: SpeakerNetwork, settings: Settings
    ) -> None:
        self._segments, self._remembered, self._network = segments, remembered, network
        self._refines = settings.context == "refine"
        distance = np.abs(segments.position[:, None] - segments.position)
        reach = 0 if settings.context == "none" else settings.reach
        if settings.weights == "triangle":
            weights = enhancement.triangle_weights(distance, reach)
        else:
            weights = enhancement.poisson_weights(distance, reach, settings.change_rate)
        self._weights = enhancement.refine(weights, np.cumsum(~linked))  # no voice borrows from another
        self._last: tuple[np.ndarray, Evidence] | None = None

    def refined(self, speakers: np.ndarray) -> Evidence:
        segments, weights = self._segments, self._weights
        if self._refines:
            weights = enhancement.refine(weights, speakers[-len(weights) :])
        if self._last is None or not np.array_equal(weights, self._last[0]):
            embeddings = self._network.embed(enhancement.enhance(segments.statistics, weights))
            evidence = self._network.calibration.observe(embeddings, weights @ segments.seconds, segments.seconds)
            self._last = weights, self._remembered.followed_by(evidence)
        return self._last[1]


def _rivalry(segments: Segments, settings: Settings) -> np.ndarray:
    """(M, M): the cost of giving one speaker to segments that the detector hears as different voices."""
    near = np.abs(segments.position[:, None] - segments.position) * settings.segment < VOICE_SECONDS
    same_voice = segments.voice[:, None] == segments.voice
    sounding = segments.active.mean(1) * settings.segment
    share = sounding / ((near & same_voice) @ sounding + RIVALRY_SECONDS)
    return RIVALRY * np.outer(share, share) * (near & ~same_voice)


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
