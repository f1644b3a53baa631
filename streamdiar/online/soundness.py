"""What shapes and types cannot say about a restored state: rules for the values that size an array or end a loop."""

from functools import singledispatch

import numpy as np

from streamdiar.audio.intake import LARGEST_SAMPLE, LEAD_SAMPLES, MOST_CHANNELS, Intake
from streamdiar.audio.ring import Ring
from streamdiar.bic import criterion
from streamdiar.bic import speakers as cast
from streamdiar.bic.changes import Cutter
from streamdiar.bic.listener import Listener
from streamdiar.bic.live import BicTracker
from streamdiar.clock import FRAME_SAMPLES, SAMPLE_RATE
from streamdiar.frontend.activity import LOCAL_SPEAKERS, ActivityState
from streamdiar.frontend.segmenter import QUIETEST_LEVEL
from streamdiar.inference.evidence import Evidence
from streamdiar.online import fallback
from streamdiar.online.diarizer import StreamState
from streamdiar.online.plain import MOST_ROWS, require
from streamdiar.online.tracker import Tracker
from streamdiar.settings import Settings
from streamdiar.speakers.memory import Memory

MOST_LABELS = MOST_ROWS  # BIC keeps a row for each label that was ever given
LARGEST_CEPSTRUM = 1e4  # far past any sound's, and small enough that rounding leaves a covariance positive


@singledispatch
def check(part: object, settings: Settings) -> None:
    """Raise Mismatch if no stream could have reached this part of a state. Its own parts have been checked."""


@check.register
def _(state: StreamState, settings: Settings) -> None:
    intake, full = state.intake, state.full
    require((full is None) == (settings.method == "bic"), "has the wrong engine")
    require(0 <= state.final_until <= intake.received / intake.rate, "has labels for unheard audio")
    heard = intake.delivered / FRAME_SAMPLES
    require(full is None or full.tracker.frames == heard, "has clocks that disagree")
    require(state.bic.tracker.frames == heard or (full and not full.fallback), "has clocks that disagree")


@check.register
def _(intake: Intake, settings: Settings) -> None:
    require(intake.block_samples == settings.timing.step * FRAME_SAMPLES, "has the wrong step")
    require(intake.received >= 0 and intake.delivered >= 0, "has a negative clock")
    require(intake.wanted > 0, "has audio that it should have labelled")
    last_block_start = (intake.delivered - intake.block_samples) * intake.rate // SAMPLE_RATE
    require(last_block_start <= intake.received, "has labelled audio that it never had")
    require(all(part.ndim == 2 and part.dtype == np.float32 for part in intake.held), "holds what is not audio")
    channels = intake.held[0].shape[1] if intake.held else 1
    require(1 <= channels <= MOST_CHANNELS, "has too many channels")
    for part in intake.held:
        require(part.shape[1] == channels, "has changed its channels")
        require(np.abs(part).max(initial=0) <= LARGEST_SAMPLE, "holds an impossible sample")
    needed_from = max(0, (intake.delivered - LEAD_SAMPLES) * intake.rate // SAMPLE_RATE)
    require(sum(map(len, intake.held)) == max(0, intake.received - needed_from), "holds the wrong amount of audio")
    require(intake.covariance.shape in ((1, 1), (channels, channels)), "has the wrong covariance")
    require(intake.offset is None or intake.offset.shape == (channels,), "has the wrong offset")


@check.register
def _(ring: Ring, settings: Settings) -> None:
    require(ring.end >= 0, "ends before the stream began")


@check.register
def _(heard: ActivityState, settings: Settings) -> None:
    require(heard.context.level >= QUIETEST_LEVEL, "has an impossible level")
    require(sorted(heard.order) == list(range(LOCAL_SPEAKERS)), "has an impossible voice")
    _require_within([heard.frames_to_restart], -settings.timing.step, settings.timing.activity_period, "clock")
    _require_within([heard.rows_after_context], 0, len(heard.middle.rows), "position")


@check.register
def _(listener: Listener, settings: Settings) -> None:
    _require_within(listener.rows.rows, -LARGEST_CEPSTRUM, LARGEST_CEPSTRUM, "cepstrum")


@check.register
def _(memory: Memory, settings: Settings) -> None:
    _require_one_length(*vars(memory).values())
    require((memory.weight >= 0).all() and (memory.seconds >= 0).all(), "has a negative weight")
    _require_within(memory.voice, -1, LOCAL_SPEAKERS, "voice")


@check.register
def _(tracker: Tracker, settings: Settings) -> None:
    _require_clock(tracker, settings)
    require(len(tracker.memory) <= settings.memory, "remembers too much")
    most = settings.memory + 4 * tracker.speaker.size
    _require_within(tracker.speaker, -1, most, "speaker")
    _require_within(tracker.memory.speaker, 0, most, "speaker")
    _require_within([tracker.labels.count], 0, MOST_LABELS, "label")
    for labels in (tracker.label, tracker.memory.label):
        _require_within(labels, -1, MOST_LABELS, "label")
    require(tracker.names.since.keys() == tracker.names.given.keys(), "has a name that was never given")


@check.register
def _(tracker: BicTracker, settings: Settings) -> None:
    _require_clock(tracker, settings)
    require((tracker.belief >= 0).all(), "has a negative probability")


@check.register
def _(people: cast.BicSpeakers, settings: Settings) -> None:
    _require_one_length(people.labels, people.constants, people.factors)
    require(len(people.memory) <= cast.PIECES and (people.memory.weight > 0).all(), "remembers impossible pieces")
    _require_gaussians(people.memory.evidence)
    require(np.array_equal(people.labels, np.unique(people.memory.speaker)), "has the wrong labels")
    _require_within([people.count], 0, MOST_LABELS, "label")
    _require_within([*people.labels.tolist(), *people.ghosts], 0, people.count, "label")


@check.register
def _(cutter: Cutter, settings: Settings) -> None:
    _require_one_length(cutter.frames, cutter.rows)
    _require_within(cutter.rows, -LARGEST_CEPSTRUM, LARGEST_CEPSTRUM, "cepstrum")
    _require_within([cutter.start, cutter.peak], 0, len(cutter.frames) + 1, "position")
    first_middle = Cutter.empty(1, settings).middle
    _require_within([cutter.middle], first_middle, len(cutter.frames) + first_middle + 1, "position")


@check.register
def _(handover: fallback.Handover, settings: Settings) -> None:
    _require_one_length(handover.labels, handover.counts, handover.moments)
    _require_one_length(handover.kept_features, handover.kept_labels)
    require(len(handover.labels) <= fallback.MOST_SPEAKERS, "has too many speakers")
    require(len(handover.kept_labels) <= fallback.MOST_KEPT_FRAMES, "keeps too much")
    counts = np.array(handover.counts)
    _require_gaussians(Evidence(counts, handover.moments).rows(counts > 0))
    for labels in (handover.labels, handover.kept_labels):
        _require_within(labels, 0, MOST_LABELS, "label")


def _require_clock(tracker: Tracker | BicTracker, settings: Settings) -> None:
    behind = settings.timing.step + settings.timing.ahead
    require(max(0, tracker.frames - behind) <= tracker.final_frames <= tracker.frames, "has an impossible clock")


def _require_gaussians(sums: Evidence) -> None:
    """Sums that no frames could give would stop BIC only when it next compares that speaker."""
    require((np.abs(sums.moment) <= LARGEST_CEPSTRUM**2 * sums.weight[:, None]).all(), "has an impossible sum")
    variances = np.linalg.eigvalsh(criterion.gaussians(sums)[1])
    require((variances > criterion.VARIANCE_FLOOR / 2).all(), "has a negative variance")


def _require_one_length(*columns: np.ndarray | list[int] | list[float]) -> None:
    require(len(set(map(len, columns))) == 1, "has columns of unequal length")


def _require_within(values: np.ndarray | list[int], least: float, beyond: float, noun: str) -> None:
    require(np.all((np.asarray(values) >= least) & (np.asarray(values) < beyond)), f"has an impossible {noun}")
