"""One stream's parts, and the order in which each block of audio passes through them."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from streamdiar.audio.intake import Intake
from streamdiar.audio.raw import RawDecoder
from streamdiar.blas import one_blas_thread
from streamdiar.clock import FRAME_RATE, FRAME_SAMPLES
from streamdiar.enrolment import load_voices
from streamdiar.errors import StreamdiarError
from streamdiar.frontend.activity import LOCAL_SPEAKERS
from streamdiar.inference.labelled import Cut
from streamdiar.online.engine import Engine
from streamdiar.online.hearing import Hearing, Setup
from streamdiar.online.names import Names
from streamdiar.online.tape import Take, Tape
from streamdiar.online.timeline import Timeline
from streamdiar.precision import rounded
from streamdiar.settings import Settings
from streamdiar.speakers.clips import ClipCollector
from streamdiar.speakers.voices import NamedVoices, all_voices
from streamdiar.turns import Alias, Turn, Update

AUDIO_BITS = 16  # for each sample, however quiet: finer than a 16-bit recording


@dataclass
class Replay:
    """What a restored stream has still to hear again before it can go on."""

    for_bic: list[bool] = field(default_factory=list)  # one for each step
    until: int = 0  # samples received
    sounding: np.ndarray | None = None  # the window's local speakers, as the saved stream heard them


class Stream:
    def __init__(self, rate: int, decoder: RawDecoder, settings: Settings) -> None:
        self.decoder, self.intake = decoder, Intake(rate, settings.timing.step * FRAME_SAMPLES)
        self.setup = setup = Setup.load(settings)
        self.hearing, self.tape, self.replay = Hearing.start(setup), Tape.start(setup), Replay()
        self.before_step = self.intake.copy()
        self.engine = Engine.start(setup, self.hearing.cepstra.size)
        self.names, self.timeline, self.finished = Names(), Timeline(), False
        self.clips: ClipCollector | None = None
        # A folder may be a server's, so a checkpoint names its voices by digest. The others are the stream's own.
        loaded = load_voices(setup.settings)
        self.voices_digest, self.voices = loaded.digest if loaded else "", loaded
        self.own_voices = loaded if isinstance(settings.voices, Mapping) else None
        self.folder_voices = None if isinstance(settings.voices, Mapping) else loaded

    def set_own_voices(self, voices: NamedVoices | None) -> None:
        self.own_voices, self.voices = voices, all_voices(self.folder_voices, voices)

    def run(self, *, is_last: bool = False) -> None:
        """Take every step that the intake has audio for."""
        intake = self.intake
        for block in intake.blocks(flush=is_last):
            block, before, self.before_step = rounded(block, AUDIO_BITS), self.before_step, intake.before_next_block()
            if self.replay.for_bic:
                self.hear_again(block, before)
                continue
            with one_blas_thread():
                self.tape.hear(Take(block, bool(self.engine.bic), before), self.hearing, self.setup)
                self._label(self.hearing, Cut(self._end if is_last and not intake.has_block(flush=True) else None))
        if is_last:
            self.finished = True
            self.timeline.stop(intake.seconds)

    def flush(self) -> None:
        """Take the next step early, with silence for the audio that it lacks. Only its labels are kept."""
        if self.timeline.final_until >= self.intake.seconds:
            return
        hearing, block = copy.deepcopy(self.hearing), next(self.intake.copy().blocks(flush=True))
        with one_blas_thread():
            hearing.advance(rounded(block, AUDIO_BITS), self.setup, for_bic=bool(self.engine.bic))
            end = min(self._end, self.engine.at_work.frames + self.setup.settings.timing.step)
            self._label(hearing, Cut(end, early=True))

    def skip(self, samples: int) -> None:
        """The engine hears the two sides of a gap as if they touched, so a lost packet costs it no context."""
        self.flush()
        self.intake.skipped += samples
        self.timeline.skip(self._end, self.intake.seconds)
        if self.clips:
            self.clips.restart(self.intake.seconds)

    def rename(self, speaker: str, name: str) -> None:
        self._announce([], self.names.rename(speaker, name))
        if self.engine.bic:
            for label in self.names.given:
                self.engine.bic.speakers.ghosts.pop(label, None)  # or a stranger might come by it

    def hear_again(self, block: np.ndarray | None, before: Intake | None = None) -> None:
        """One step of a replay, or with no block, its start."""
        try:
            with one_blas_thread(), np.errstate(all="ignore"):
                if block is None:
                    self.tape.set_carry(self.hearing)
                else:
                    self.tape.hear(Take(block, self.replay.for_bic.pop(0), before), self.hearing, self.setup)
                if not self.replay.for_bic:
                    self._match_local_speakers()
                    self._try_out()
        except Exception as error:  # whatever the engine raises on a state that it could not have reached
            raise StreamdiarError("the checkpoint is damaged: the engine cannot go on from it") from error

    def sounding(self) -> np.ndarray:
        """(LOCAL_SPEAKERS, the window's segments) booleans, in the places of the tracker's tables."""
        assert self.engine.tracker
        sounding, segments = np.zeros(self.engine.tracker.label.shape, bool), self.hearing.staying(self.setup)
        sounding[segments.local, segments.position] = True
        return sounding

    @property
    def _end(self) -> int:
        return self.intake.received * FRAME_RATE // self.intake.rate

    def _label(self, hearing: Hearing, cut: Cut) -> None:
        labelled = self.engine.step(hearing, self.setup, self.voices, self.names, cut)
        aliases = self.names.update(labelled, is_last=cut.is_last)
        self._announce(self.timeline.add(labelled, self.names, self.intake, cut), aliases)

    def _announce(self, final: list[Turn], aliases: list[Alias]) -> None:
        self.timeline.announce(aliases)
        if self.clips:
            self.clips.add(Update(tuple(final), (), self.timeline.final_until, tuple(aliases)))

    def _match_local_speakers(self) -> None:
        """Another release, or a processor that rounds otherwise, may have numbered them in another order."""
        if (tracker := self.engine.tracker) and (saved := self.replay.sounding) is not None:
            heard = self.sounding()
            order = max(map(list, permutations(range(LOCAL_SPEAKERS))), key=lambda rows: (saved[rows] & heard).sum())
            tracker.speaker, tracker.label = tracker.speaker[order], tracker.label[order]
            tracker.memory.local = np.append(np.argsort(order), -1)[tracker.memory.local]

    def _try_out(self) -> None:
        """Take one more step on copies, so that a fault which no rule names shows now and not in mid-stream."""
        hearing, engine = copy.deepcopy((self.hearing, self.engine))
        hearing.advance(np.zeros(self.intake.block_samples, np.float32), self.setup, for_bic=bool(engine.bic))
        if not np.isfinite(engine.step(hearing, self.setup, self.voices, self.names, Cut()).confidence).all():
            raise OverflowError
