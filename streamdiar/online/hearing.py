"""The half of a stream that follows from its audio alone: spectra, activity and the speaker model's outputs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from streamdiar.audio.ring import Ring
from streamdiar.bic.cepstra import Cepstra
from streamdiar.bic.listener import Listener
from streamdiar.frontend.energy import EnergyActivity
from streamdiar.frontend.features import BANDS, Framer, log_bands
from streamdiar.frontend.pipeline import Detector, FrontEnd
from streamdiar.frontend.segments import Segments
from streamdiar.models import load_detector, load_models, resolve_model
from streamdiar.settings import Settings
from streamdiar.speakers.model import SpeakerModel

STAND_IN_DETECTOR = EnergyActivity()


@dataclass(frozen=True)
class Setup:
    """What a stream shares with others, and never changes."""

    settings: Settings
    detector: Detector
    model: SpeakerModel | None  # None with the bic method

    @classmethod
    def load(cls, settings: Settings) -> Self:
        settings = resolve_model(settings)
        return cls(settings, load_detector(settings), None if settings.method == "bic" else load_models(settings)[1])

    def __deepcopy__(self, _: dict[int, Any]) -> Self:
        return self

    @property
    def bic_detector(self) -> Detector:
        return STAND_IN_DETECTOR if self.model else self.detector


@dataclass
class Hearing:
    framer: Framer
    features: Ring  # of the frames that are not final yet
    cepstra: Cepstra
    listener: Listener  # BIC's front end
    front_end: FrontEnd | None  # the full engine's
    for_bic: bool = False  # of the last step

    @classmethod
    def start(cls, setup: Setup) -> Self:
        timing, cepstra = setup.settings.timing, Cepstra.start(setup.settings)
        listener = Listener.start(setup.bic_detector, cepstra.size, timing, setup.settings)
        front_end = FrontEnd.start(setup.detector, setup.model, timing) if setup.model else None
        return cls(Framer(), Ring.of_shape(timing.step + timing.ahead, BANDS), cepstra, listener, front_end)

    def advance(self, block: np.ndarray, setup: Setup, *, for_bic: bool) -> None:
        """Hear one step. An engine that takes over starts with an empty window."""
        timing, power = setup.settings.timing, self.framer.power(block)
        features = log_bands(power)
        rows = self.cepstra.of(power, features, setup.settings.cepstra)
        self.features.append(features)
        if for_bic and not self.for_bic and setup.model:
            self.front_end = FrontEnd.start(setup.detector, setup.model, timing)
            self.listener.votes.extend(len(self.listener.votes.rows))
        self.for_bic = for_bic
        if for_bic:
            self.listener.advance(block, features, rows, setup.bic_detector, timing)
        else:
            assert self.front_end and setup.model
            self.front_end.advance(block, features, setup.detector, setup.model, timing)
            # BIC's cepstra and noise floor are kept up to date, so that it can take over at any step.
            self.listener.rows.append(rows)
            STAND_IN_DETECTOR.hear(self.listener.detector_state, features)

    def segments(self, frames: int, setup: Setup) -> Segments:
        assert self.front_end and setup.model
        return self.front_end.segments(frames, setup.model, setup.settings)

    def staying(self, setup: Setup) -> Segments:
        """The segments that the next step's window will begin with."""
        return self.segments(setup.settings.timing.window - setup.settings.timing.step, setup)
