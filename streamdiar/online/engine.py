"""The half of a stream that knows who is who: the full engine, BIC, or the one standing in for the other."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamdiar.bic.live import BicTracker
from streamdiar.inference.evidence import Evidence
from streamdiar.inference.labelled import Cut, Labelled
from streamdiar.online.fallback import Handover
from streamdiar.online.hearing import Hearing, Setup
from streamdiar.online.names import Names
from streamdiar.online.tracker import Tracker
from streamdiar.precision import rounded
from streamdiar.speakers.memory import NO_LABEL
from streamdiar.speakers.observations import Observations
from streamdiar.speakers.voices import NamedVoices

MEMORY_BITS = 11  # half precision


@dataclass
class Engine:
    """At a switch, the outgoing engine makes its last step final, and the other starts with an empty window."""

    tracker: Tracker | None  # None with the bic method
    handover: Handover
    bic: BicTracker | None  # while BIC is at work
    wants_fallback: bool = False

    @classmethod
    def start(cls, setup: Setup, cepstra: int) -> Self:
        if setup.model:
            return cls(Tracker.start(setup.model, setup.settings), Handover.start(cepstra), None)
        return cls(None, Handover.start(cepstra), BicTracker.start(cepstra, setup.settings))

    @property
    def fallback(self) -> bool:
        return bool(self.tracker and self.bic)

    @property
    def at_work(self) -> Tracker | BicTracker:
        tracker = self.bic or self.tracker
        assert tracker
        return tracker

    def step(self, hearing: Hearing, setup: Setup, voices: NamedVoices | None, names: Names, cut: Cut) -> Labelled:
        tracker, bic, model, settings = self.tracker, self.bic, setup.model, setup.settings
        if not tracker or not model:
            assert bic
            return bic.step(hearing.listener, settings, cut)
        if self.wants_fallback != self.fallback and cut.end is None:
            cut = Cut(tracker.frames + settings.timing.step, handing_over=True)
        if bic:
            labelled = bic.step(hearing.listener, settings, cut)
            tracker.frames, tracker.final_frames = bic.frames, bic.final_frames
            self.handover.watch_bic(labelled, hearing.features, tracker)
            if cut.handing_over:
                self.handover.brief_full_engine(bic.speakers, tracker, model, settings)
                self.bic = None
        else:
            labelled = tracker.step(
                hearing.segments(settings.timing.window, setup), model, voices, names, settings, cut
            )
            self.handover.watch_full_engine(labelled, hearing.listener.rows)
            if cut.handing_over:
                self.bic = BicTracker.start(hearing.cepstra.size, settings, tracker.frames)
                self.handover.brief_bic(self.bic.speakers, tracker)
        tracker.memory.moment = rounded(tracker.memory.moment, MEMORY_BITS)
        return labelled

    def embeddings(self, hearing: Hearing, setup: Setup, names: Names) -> dict[str, np.ndarray]:
        """From the speech that went out under each speaker's labels, in the memory and in the window."""
        if not self.tracker or not setup.model:
            return {}
        evidence, labels = self.tracker.memory.evidence, self.tracker.memory.label
        if not self.bic and not hearing.for_bic and len((segments := hearing.staying(setup)).local):
            own = self.tracker.label[segments.local, segments.position]
            evidence = Evidence.joined(evidence, Observations(segments, setup.model, setup.settings).evidence(own))
            labels = np.concatenate([labels, own])
        called = [names(label) for label in labels[labels != NO_LABEL].tolist()]
        if not called:
            return {}
        speakers = NamedVoices.pooled(called, evidence.rows(labels != NO_LABEL))
        points = setup.model.likelihood.points(speakers.totals)
        return dict(zip(speakers.names, points / np.linalg.norm(points, axis=1, keepdims=True), strict=True))
