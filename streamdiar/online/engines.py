"""The two live engines, each a step at a time: BIC, and the full engine, for which BIC can stand in."""

from copy import replace
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from streamdiar.bic.cepstra import Cepstra
from streamdiar.bic.listener import Listener
from streamdiar.bic.live import BicTracker
from streamdiar.clock import FRAME_RATE
from streamdiar.frontend.energy import EnergyActivity
from streamdiar.frontend.features import log_bands
from streamdiar.frontend.pipeline import Detector, FrontEnd
from streamdiar.online.fallback import Handover
from streamdiar.online.tracker import Tracker
from streamdiar.settings import Settings
from streamdiar.speakers.model import SpeakerModel
from streamdiar.speakers.voices import NamedVoices
from streamdiar.turns import Update, anonymous

STAND_IN_DETECTOR = EnergyActivity()


class Step(NamedTuple):
    block: np.ndarray
    power: np.ndarray
    end: int | None  # the stream's last frame, once it has ended


@dataclass
class BicEngine:
    cepstra: Cepstra
    listener: Listener
    tracker: BicTracker

    @classmethod
    def start(cls, detector: Detector, settings: Settings) -> Self:
        cepstra = Cepstra.start(settings)
        listener = Listener.start(detector, cepstra.size, settings.timing, settings)
        return cls(cepstra, listener, BicTracker.start(cepstra.size, settings))

    def step(self, step: Step, detector: Detector, settings: Settings) -> Update:
        self.hear(step, log_bands(step.power), detector, settings)
        return self.tracker.step(self.listener, anonymous, settings, step.end)

    def hear(self, step: Step, features: np.ndarray, detector: Detector, settings: Settings) -> None:
        rows = self.cepstra.of(step.power, features, settings.cepstra)
        self.listener.advance(step.block, features, rows, detector, settings.timing)


@dataclass
class FullEngine:
    """At a switch, the outgoing engine makes its last step final, and the other starts with an empty window."""

    front_end: FrontEnd
    tracker: Tracker
    handover: Handover
    fallback: bool = False

    @classmethod
    def start(cls, detector: Detector, model: SpeakerModel, bic: BicEngine, settings: Settings) -> Self:
        front_end = FrontEnd.start(detector, model, settings.timing)
        return cls(front_end, Tracker.start(model, settings), Handover.start(bic.cepstra.size, settings))

    def step(
        self,
        step: Step,
        bic: BicEngine,
        models: tuple[Detector, SpeakerModel, NamedVoices | None],
        settings: Settings,
        *,
        wants_fallback: bool,
    ) -> Update:
        detector, model, voices = models
        features, switching = log_bands(step.power), wants_fallback != self.fallback and step.end is None
        if self.fallback:
            update = self._bic_step(step, features, bic, settings, flush=switching)
            if switching:
                self.handover.brief_full_engine(bic.tracker.cast, self.tracker, model, settings)
        else:
            self.front_end.advance(step.block, features, detector, model, settings.timing)
            segments = self.front_end.segments(settings.timing.window, model, settings)
            update = self.tracker.step(segments, model, voices, settings, step.end, flush=switching)
            # BIC's cepstra and noise floor are kept up to date, so that it can take over at any step.
            bic.listener.rows.append(bic.cepstra.of(step.power, features, settings.cepstra))
            STAND_IN_DETECTOR.hear(bic.listener.detector_state, features)
            self.handover.watch_full_engine(update, bic.listener.rows, self.tracker)
            if switching:
                self.front_end = FrontEnd.start(detector, model, settings.timing)
                bic.listener.votes.extend(len(bic.listener.votes.rows))
                bic.tracker = BicTracker.start(bic.cepstra.size, settings, self.tracker.frames)
                self.handover.brief_bic(bic.tracker.cast, self.tracker)
        self.fallback ^= switching
        return update

    def _bic_step(self, step: Step, features: np.ndarray, bic: BicEngine, settings: Settings, *, flush: bool) -> Update:
        tracker = self.tracker
        bic.hear(step, features, STAND_IN_DETECTOR, settings)
        self.handover.features.append(features)
        tracker.frames += settings.timing.step
        update = bic.tracker.step(bic.listener, tracker.names, settings, tracker.frames if flush else step.end)
        tracker.final_frames = round(update.final_until * FRAME_RATE)
        self.handover.watch_bic(update, tracker)
        given = {tracker.names.label(turn.speaker) for turn in update.final}
        tracker.labels.count = max(tracker.labels.count, max(given, default=-1) + 1)
        named = tracker.names.update(tracker.names.given, given, tracker.frames, is_last=step.end is not None)
        return replace(update, aliases=tuple(named))
