"""The live engine's public face: samples in, updates out, and no I/O in between."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamdiar.audio.intake import Intake
from streamdiar.blas import one_blas_thread
from streamdiar.clock import FRAME_RATE, FRAME_SAMPLES, SAMPLE_RATE
from streamdiar.enrolment import load_voices
from streamdiar.errors import StreamdiarError
from streamdiar.frontend.features import Framer
from streamdiar.models import load_detector, load_models, resolve_model
from streamdiar.online.engines import STAND_IN_DETECTOR, BicEngine, FullEngine, Step
from streamdiar.settings import Settings
from streamdiar.turns import Alias, Attribution, Turn, Update

RECENT_SECONDS = 300
SLIVER_FRAMES = 5
NEAREST_SECONDS = 0.5  # recognisers and activity detectors disagree by about this much on where a word is


@dataclass
class StreamState:
    """All that a stream knows, as plain data: numbers, strings, arrays, and containers and dataclasses of them."""

    intake: Intake
    framer: Framer
    bic: BicEngine
    full: FullEngine | None  # None with the bic method
    recent: list[Turn] = field(default_factory=list)
    pending: tuple[Turn, ...] = ()
    final_until: float = 0.0
    speaking: list[str] = field(default_factory=list)  # at that moment
    finished: bool = False
    wants_fallback: bool = False


class Diarizer:
    """One audio stream. Keyword arguments are fields of `Settings`, and override those of `settings`.

    Streams share their models, and may run in different threads. One stream is for one thread at a time.
    """

    def __init__(self, sample_rate: int = SAMPLE_RATE, settings: Settings | None = None, **overrides: Any) -> None:
        self.settings = settings = resolve_model(Settings.for_mode("live", settings, overrides))
        intake = Intake(sample_rate, settings.timing.step * FRAME_SAMPLES)
        self._detector, self._voices = load_detector(settings), load_voices(settings)
        self._model = None if settings.method == "bic" else load_models(settings)[1]
        bic = BicEngine.start(self._detector if self._model is None else STAND_IN_DETECTOR, settings)
        full = None if self._model is None else FullEngine.start(self._detector, self._model, bic, settings)
        self.state = StreamState(intake, Framer(), bic, full)

    def push(self, samples: ArrayLike) -> Update:
        """Add any number of samples, shaped (samples,) or (samples, channels), as floats or integers."""
        if self.state.finished:
            raise StreamdiarError("this stream has finished; make a new Diarizer for more audio")
        self.state.intake.add(samples)
        return self._run(flush=False)

    def finish(self) -> Update:
        """End the stream: all that was pending becomes final."""
        self.state.finished = True
        return self._run(flush=True)

    def fall_back(self, on: bool) -> None:
        """Let BIC stand in for the full engine, or stop it, from the next step. Labels carry over both ways.

        With the bic method it does nothing.
        """
        self.state.wants_fallback = on

    def speaker_at(self, start: float, end: float | None = None) -> Attribution:
        """Who spoke most between two times of the last five minutes; in a pause, who spoke within half a second."""
        state, end = self.state, start if end is None else end
        if not start <= end:
            raise StreamdiarError(f"the span from {start} to {end} ends before it starts")
        if end < state.final_until - RECENT_SECONDS:
            raise StreamdiarError(f"speaker_at remembers {RECENT_SECONDS} s, and {end} is older than that")
        near = [
            turn
            for turn in (*state.recent, *state.pending)
            if turn.start < end + NEAREST_SECONDS and turn.end > start - NEAREST_SECONDS
        ]
        overlaps = [(turn.speaker, min(turn.end, end) - max(turn.start, start)) for turn in near]
        spoken: dict[str, float] = defaultdict(float)
        for speaker, seconds in overlaps:
            if seconds > 0:
                spoken[speaker] += seconds
        if spoken:
            return Attribution(max(spoken, key=spoken.__getitem__), state.finished or end <= state.final_until)
        nearest = max(overlaps, key=lambda overlap: overlap[1], default=(None, 0))[0]
        return Attribution(nearest, state.finished or end + NEAREST_SECONDS <= state.final_until)

    def save(self) -> bytes:
        """The stream as it stands, for `restore`."""
        from streamdiar.online import checkpoint

        return checkpoint.save(self)

    @staticmethod
    def restore(data: bytes, settings: Settings | None = None) -> Diarizer:
        """A stream that carries on exactly where the saved one stood."""
        from streamdiar.online import checkpoint

        return checkpoint.restore(data, settings)

    def _run(self, *, flush: bool) -> Update:
        state, intake = self.state, self.state.intake
        final: list[Turn] = []
        aliases: list[Alias] = []
        changes: list[float] = []
        for block in intake.blocks(flush=flush):
            is_last = flush and not intake.has_block(flush=True)
            end = intake.received * FRAME_RATE // intake.rate if is_last else None
            update = self._step(block, end)
            kept = [turn for turn in update.final if not self._is_sliver(turn)]
            state.speaking = [turn.speaker for turn in kept if turn.end == update.final_until]
            final += kept
            aliases += update.aliases
            changes += update.changes
            state.pending, state.final_until = update.pending, update.final_until
        if flush:
            state.final_until = intake.received / intake.rate
        if final:
            state.recent += final
            oldest = state.final_until - RECENT_SECONDS - NEAREST_SECONDS
            while state.recent and state.recent[0].end < oldest:
                del state.recent[0]
        fallback = state.full is not None and state.full.fallback
        return Update(tuple(final), state.pending, state.final_until, tuple(aliases), tuple(changes), fallback)

    @one_blas_thread()
    def _step(self, block: np.ndarray, end: int | None) -> Update:
        state = self.state
        step = Step(block, state.framer.power(block), end)
        if state.full is None or self._model is None:
            return state.bic.step(step, self._detector, self.settings)
        models = self._detector, self._model, self._voices
        return state.full.step(step, state.bic, models, self.settings, wants_fallback=state.wants_fallback)

    def _is_sliver(self, turn: Turn) -> bool:
        """A few frames that continue no turn. The next step may judge what follows otherwise, and strand them."""
        continues = turn.start == self.state.final_until and turn.speaker in self.state.speaking
        return round(turn.duration * FRAME_RATE) < SLIVER_FRAMES and not continues
