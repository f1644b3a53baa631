"""One client's stream, as a worker holds it: bytes and calls in, messages out, and no I/O."""

from collections.abc import Iterator
from copy import replace
from dataclasses import dataclass, field

from streamdiar.audio.raw import RawDecoder
from streamdiar.errors import StreamdiarError
from streamdiar.models import model_name
from streamdiar.online.checkpoint import IncompatibleCheckpoint, model_of
from streamdiar.online.diarizer import Diarizer
from streamdiar.results.rttm import rttm_line
from streamdiar.server import limits, messages
from streamdiar.server.messages import encode
from streamdiar.server.options import Format, StreamRequest
from streamdiar.server.pipes import Reply
from streamdiar.server.protocol import ServerError
from streamdiar.turns import Update, join_turns

FLOAT_PUSHES_A_SECOND = 10  # a NaN takes no more good audio with it than this


@dataclass
class Stream:
    """Speaks version 1 of the protocol. Each step gives one update, however the audio was cut up."""

    request: StreamRequest
    diarizer: Diarizer = field(init=False)
    talk_time: dict[str, float] = field(default_factory=dict)
    fallback: bool = False
    calls: int = 0
    saved_calls: int = 0  # at the last checkpoint
    next_save: float = 0  # samples

    def open(self, saved: str | None) -> Reply:
        if saved is None:
            self._start()
        else:
            self._resume(saved)
        diarizer = self.diarizer
        self._note_checkpoint(diarizer.received)
        offset, model = diarizer.received * self.request.options.frame_bytes, model_name(diarizer.settings) or "bic"
        return self._reply([encode(messages.Ready(offset, diarizer.settings.latency, model))])

    def feed(self, audio: bytes, fall_back: bool = False, call: messages.Call | None = None) -> Reply:
        """`audio` is whole samples, and the call comes after it."""
        diarizer, texts = self.diarizer, list[str]()
        diarizer.fall_back(fall_back)
        was_replaying = diarizer.replaying
        try:
            for update in self._push(audio):
                texts += self._announce(update)
        except StreamdiarError as error:
            if was_replaying and not texts:  # its audio was good the first time
                return Reply(error=ServerError("bad_checkpoint", str(error)))
            texts += self._announce(diarizer.finish())  # what came before the fault is still good
            return self._reply(texts, ServerError("bad_audio", str(error)))
        if call:
            texts += self._answer(call)
        is_due = diarizer.received >= self.next_save or self.calls - self.saved_calls >= limits.CHECKPOINT_CALLS
        if is_due and self.request.options.checkpoint_every:
            texts += self.save().messages
        return self._reply(texts)

    def finish(self) -> Reply:
        self._require_replayed()
        last = self.diarizer.finish()
        texts = self._announce(last)
        talk_time = {speaker: round(seconds, 2) for speaker, seconds in self.talk_time.items()}
        return self._reply([*texts, encode(messages.Summary(last.final_until, talk_time))])

    def save(self) -> Reply:
        diarizer = self.diarizer
        if diarizer.replaying:
            return self._reply([])  # the client's own is still the newest
        self._note_checkpoint(first := diarizer.resend_from)
        offset, state = first * self.request.options.frame_bytes, diarizer.save(audio=False)
        return self._reply([encode(messages.Checkpoint(offset, self.talk_time, state, self.calls))])

    def _note_checkpoint(self, first_sample: int) -> None:
        """With a long window, the next must come early, or a client would have kept all that it can before then."""
        diarizer, rate = self.diarizer, self.diarizer.sample_rate
        usual = diarizer.received + diarizer.replaying + self.request.options.checkpoint_every * rate
        self.next_save = min(usual, first_sample + (limits.KEPT_SECONDS - limits.CHEAP_TURN_SECONDS) * rate)
        self.saved_calls = self.calls

    def _start(self) -> None:
        form, settings = self.request.options, self.request.settings
        try:
            self.diarizer = Diarizer(form.sample_rate, settings, encoding=form.encoding, channels=form.channels)
        except StreamdiarError as error:
            raise ServerError("bad_option", str(error)) from error

    def _resume(self, text: str) -> None:
        form, settings = self.request.options, self.request.settings
        try:
            saved = messages.decode(text, messages.CHECKPOINT)
        except StreamdiarError as error:
            raise ServerError("bad_checkpoint", f"the checkpoint is damaged: {error}") from error
        try:
            if self.request.is_model_automatic and settings.method == "vbhmm" and model_of(saved.state) == "builtin":
                settings = replace(settings, model="builtin")  # it ships with the package, so nothing is downloaded
            self.diarizer = Diarizer.restore(saved.state, settings, encoding=form.encoding, channels=form.channels)
        except IncompatibleCheckpoint as error:
            raise ServerError("incompatible_checkpoint", str(error)) from error
        except StreamdiarError as error:
            raise ServerError("bad_checkpoint", str(error)) from error
        self.talk_time, self.calls = saved.talk_time, saved.calls
        if self.diarizer.sample_rate != form.sample_rate:
            problem = f"the checkpoint was made with sample_rate {self.diarizer.sample_rate}"
            raise ServerError("incompatible_checkpoint", problem)
        if self.diarizer.finished or saved.offset != self.diarizer.received * form.frame_bytes:
            raise ServerError("bad_checkpoint", "the checkpoint is damaged, or was made with another encoding")

    def _require_replayed(self) -> None:
        if missing := self.diarizer.replaying * self.request.options.frame_bytes:
            problem = f"after a checkpoint, send all the audio from its offset: {missing} bytes are missing"
            raise ServerError("bad_message", problem)

    def _push(self, audio: bytes) -> Iterator[Update]:
        diarizer, form = self.diarizer, self.request.options
        most = form.sample_rate // FLOAT_PUSHES_A_SECOND if form.encoding == "f32le" else len(audio)
        rest = memoryview(audio)
        while rest:
            size, steps = min(self._wanted, most) * form.frame_bytes, diarizer.steps
            update, rest = diarizer.push(rest[:size]), rest[size:]
            if diarizer.steps > steps:
                yield update

    def _answer(self, call: messages.Call) -> list[str]:
        self._require_replayed()
        self.calls += 1
        try:
            match call:
                case messages.Rename():
                    self.diarizer.rename(call.label, call.name)
                case messages.Enroll():
                    self._enroll(call)
                case messages.Skip():
                    self.diarizer.skip(call.seconds)
                case messages.Malformed():
                    raise StreamdiarError(call.problem)
        except StreamdiarError as error:
            return [encode(messages.Refused(self.calls, str(error)))]
        update = self.diarizer.flush() if isinstance(call, messages.Flush) else self.diarizer.push(b"")
        return self._announce(update, self.calls)

    def _enroll(self, call: messages.Enroll) -> None:
        if len({*self.diarizer.enrolled, call.name}) > limits.ENROLMENTS:
            raise StreamdiarError(f"a stream may enroll {limits.ENROLMENTS} voices")
        own = self.request.options
        rate = own.sample_rate if call.sample_rate is None else call.sample_rate
        form = Format.checked(
            {"sample_rate": rate, "channels": call.channels, "encoding": call.encoding or own.encoding}
        )
        if (seconds := len(call.audio) / form.bytes_a_second) > limits.CLIP_SECONDS:
            raise StreamdiarError(f"a clip may last {limits.CLIP_SECONDS} s, and this lasts {seconds:.1f} s")
        self.diarizer.enroll(call.name, RawDecoder(form.encoding, form.channels).decode(call.audio), rate)

    def _announce(self, update: Update, call: int | None = None) -> list[str]:
        texts = []
        if update.fallback != self.fallback:
            self.fallback = update.fallback
            texts.append(encode(messages.Fallback(update.fallback)))
        for turn in update.final:
            if turn.speaker in self.talk_time or len(self.talk_time) < limits.MOST_TALKERS:
                self.talk_time[turn.speaker] = self.talk_time.get(turn.speaker, 0) + turn.duration
        return [*texts, encode(messages.Step(self.diarizer.steps + self.calls + self.diarizer.finished, call), update)]

    @property
    def _wanted(self) -> int:
        """Samples. Audio that is sent again is taken a second at a time, for a backlog might not hold it all."""
        return min(self.diarizer.replaying, self.diarizer.sample_rate) or self.diarizer.wanted

    def _reply(self, texts: list[str], error: ServerError | None = None) -> Reply:
        return Reply(texts, self._wanted * self.request.options.frame_bytes, error)


@dataclass
class DiartStream(Stream):
    """Answers in RTTM lines, as diart's server does."""

    sent_until: float = 0.0

    def open(self, saved: str | None) -> Reply:
        return replace(super().open(saved), messages=[])

    def finish(self) -> Reply:
        """diart's client never says that it has ended, so a copy finishes, and the stream can go on."""
        return self._reply(self._announce(self.diarizer.fork().finish()))

    def _announce(self, update: Update, call: int | None = None) -> list[str]:
        new = [replace(t, start=max(t.start, self.sent_until)) for t in update.final if t.end > self.sent_until]
        self.sent_until = max(self.sent_until, update.final_until)
        return ["".join(rttm_line("stream", turn) for turn in join_turns(new))] if new else []


def warm_up(request: StreamRequest) -> None:
    """Load and run the models, so that the first client does not wait for that."""
    diarizer = Diarizer(request.options.sample_rate, request.settings)
    diarizer.push(bytes(4 * diarizer.wanted))
