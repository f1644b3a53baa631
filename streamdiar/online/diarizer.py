"""The live engine's public face: samples in, updates out, and no I/O in between."""

import copy
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from streamdiar.audio.raw import ENCODINGS, RawDecoder
from streamdiar.clock import SAMPLE_RATE
from streamdiar.enrolment import hear_voice
from streamdiar.errors import StreamdiarError
from streamdiar.online import checkpoint, snapshot
from streamdiar.online.stream import Stream
from streamdiar.settings import Settings
from streamdiar.speakers.clips import ClipCollector
from streamdiar.speakers.voices import all_voices, named_clip
from streamdiar.turns import Attribution, Update

LONGEST_CLOCK_SECONDS = 10**10  # three centuries, in which a float still tells samples apart

type Audio = ArrayLike | bytes | bytearray | memoryview


class Diarizer:
    """One audio stream. Other keyword arguments are fields of `Settings`, and override those of `settings`.

    `encoding` and `channels` describe the bytes that are pushed; an array describes itself.
    Streams share their models, and may run in different threads. One stream is for one thread at a time.
    """

    def __init__(
        self,
        sample_rate: int = SAMPLE_RATE,
        settings: Settings | None = None,
        *,
        encoding: str = "s16le",
        channels: int = 1,
        keep_clips: bool = False,
        **overrides: Any,
    ) -> None:
        settings = Settings.for_mode("live", settings, overrides)
        self._adopt(Stream(sample_rate, RawDecoder(encoding, channels), settings), keep_clips)

    def push(self, samples: Audio) -> Update:
        """Add any amount of audio: an array shaped (samples,) or (samples, channels), or bytes cut anywhere."""
        stream = self._unfinished()
        decoder = copy.copy(stream.decoder)
        samples = _decoded(samples, decoder)
        stream.intake.add(samples)
        stream.decoder = decoder
        if stream.clips:
            stream.clips.hear(samples)
        stream.run()
        return self._update()

    def flush(self) -> Update:
        """Make all that was pushed final at once. The stream goes on."""
        self._ready().flush()
        return self._update()

    def skip(self, seconds: float) -> None:
        """Move the clock over audio that never came. What was pending arrives, final, with the next update."""
        stream = self._ready()
        if not isinstance(seconds, Real) or not 0 <= float(seconds) <= LONGEST_CLOCK_SECONDS - self.seconds:
            raise StreamdiarError(f"skip takes from 0 to {LONGEST_CLOCK_SECONDS:.0e} s in all, not {seconds!r:.40}")
        if samples := round(float(seconds) * self.sample_rate):
            stream.skip(samples)

    def finish(self) -> Update:
        """End the stream: all that was pending becomes final."""
        if not self.finished:
            self._ready().run(is_last=True)
        return self._update()

    def enroll(self, name: str, samples: Audio, rate: int) -> None:
        """Add a named voice to this stream, or another clip to one that it has."""
        stream = self._ready()
        if not stream.setup.model:
            raise StreamdiarError("enroll is for the vbhmm method, not bic")
        clip = named_clip(name, (_decoded(samples, RawDecoder(self.encoding, stream.decoder.channels)), rate))
        stream.set_own_voices(all_voices(stream.own_voices, hear_voice(clip, self.settings)))

    def rename(self, label: str, name: str) -> None:
        """Give a speaker a name, which merges two if it is taken. The next update announces the alias."""
        self._ready().rename(label, name)

    def fall_back(self, on: bool) -> None:
        """Let BIC stand in for the full engine, or stop it, from the next step. Labels carry over both ways.

        With the bic method it does nothing.
        """
        self._stream.engine.wants_fallback = bool(on)

    def speaker_at(self, start: float, end: float | None = None) -> Attribution:
        """Who spoke most between two times of the last five minutes; in a pause, who spoke within half a second."""
        return self._stream.timeline.speaker_at(start, start if end is None else end, finished=self.finished)

    def clip(self, speaker: str) -> tuple[np.ndarray, int]:
        """The clearest of a speaker's final speech and its rate, for `voices` or `enroll` in a later stream."""
        stream = self._stream
        if not stream.clips:
            raise StreamdiarError("this stream keeps no clips: make it with keep_clips=True")
        return stream.clips.clip(stream.names(stream.names.labels_of(speaker)[0])), SAMPLE_RATE

    @property
    def embeddings(self) -> dict[str, np.ndarray]:
        """A unit vector for each speaker with final speech. Only those of one model can be compared."""
        stream = self._stream
        return stream.engine.embeddings(stream.hearing, stream.setup, stream.names)

    def save(self, *, audio: bool = True) -> bytes:
        """The stream as it stands, for `restore`. Without audio, that needs all from `resend_from` pushed again."""
        return checkpoint.save(self._stream if self.finished else self._ready(), audio=audio)

    @classmethod
    def restore(
        cls,
        data: bytes,
        settings: Settings | None = None,
        *,
        encoding: str | None = None,
        channels: int | None = None,
        keep_clips: bool = False,
    ) -> Self:
        """A stream that carries on exactly where the saved one stood."""
        diarizer = cls.__new__(cls)
        diarizer._adopt(checkpoint.restore(data, settings, encoding, channels), keep_clips)
        return diarizer

    def fork(self) -> Self:
        """A second stream with the same past."""
        return copy.deepcopy(self)

    @property
    def settings(self) -> Settings:
        return self._stream.setup.settings

    @property
    def sample_rate(self) -> int:
        return self._stream.intake.rate

    @property
    def encoding(self) -> str:
        return self._stream.decoder.encoding

    @property
    def channels(self) -> int:
        return self._stream.intake.channels or self._stream.decoder.channels

    @property
    def finished(self) -> bool:
        return self._stream.finished

    @property
    def enrolled(self) -> tuple[str, ...]:
        """The named voices that are this stream's own, and not a folder's."""
        return self._stream.own_voices.names if self._stream.own_voices else ()

    @property
    def seconds(self) -> float:
        """The clock: all that was pushed or skipped."""
        return self._stream.intake.seconds + self.replaying / self.sample_rate

    @property
    def received(self) -> int:
        """Samples pushed."""
        return self._stream.intake.received

    @property
    def wanted(self) -> int:
        """Samples until the engine's next step."""
        return self._stream.intake.wanted

    @property
    def steps(self) -> int:
        return -(-self._stream.engine.at_work.frames // self.settings.timing.step)

    @property
    def resend_from(self) -> int:
        """The first sample that a checkpoint without audio needs again. It never goes back."""
        return snapshot.rewind(self._stream, audio=False)[0].received

    @property
    def replaying(self) -> int:
        """How many samples must still be pushed again after such a checkpoint."""
        return max(0, self._stream.replay.until - self.received)

    def _adopt(self, stream: Stream, keep_clips: bool) -> None:
        self._stream = stream
        stream.clips = ClipCollector(stream.intake.rate, stream.intake.seconds) if keep_clips else None

    def _update(self) -> Update:
        return self._stream.timeline.take(fallback=self._stream.engine.fallback)

    def _unfinished(self) -> Stream:
        if self.finished:
            raise StreamdiarError("this stream has finished; make a new Diarizer for more audio")
        return self._stream

    def _ready(self) -> Stream:
        if self.replaying:
            raise StreamdiarError(f"this stream was saved without audio: first push {self.replaying} samples again")
        return self._unfinished()


def _decoded(audio: Audio, decoder: RawDecoder) -> ArrayLike:
    """A view of samples that are not the stream's own kind is an array, and describes itself."""
    is_view = isinstance(audio, memoryview) and audio.ndim == 1 and audio.itemsize in (1, ENCODINGS[decoder.encoding])
    return decoder.decode(audio) if is_view or isinstance(audio, bytes | bytearray) else audio  # type: ignore[arg-type]
