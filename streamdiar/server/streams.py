"""One client's stream, as a worker holds it: bytes in, messages out, and no I/O."""

import base64
from collections.abc import Iterator
from copy import replace
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamdiar.audio.raw import RawDecoder
from streamdiar.errors import StreamdiarError
from streamdiar.models import model_name
from streamdiar.online import checkpoint
from streamdiar.online.diarizer import Diarizer
from streamdiar.results.rttm import rttm_line
from streamdiar.server import limits
from streamdiar.server.calls import Reply
from streamdiar.server.protocol import ServerError, StreamRequest, dumps, parse_message, update_to_json
from streamdiar.turns import Update, join_turns

PUSHES_A_SECOND = 10  # a bad sample takes no more good audio with it than this
MOST_TALKERS = 10_000


@dataclass
class Stream:
    """Speaks version 1 of the protocol. Each step gives one update, however the audio was cut up."""

    request: StreamRequest
    diarizer: Diarizer = field(init=False)
    talk_time: dict[str, float] = field(default_factory=dict)
    fallback: bool = False
    saved_at: int = 0

    def open(self, saved: str | None) -> Reply:
        options, settings = self.request.options, self.request.settings
        try:
            self._decoder = RawDecoder(options.encoding, options.channels)
            self.diarizer = Diarizer(options.sample_rate, settings)
        except StreamdiarError as error:
            raise ServerError("bad_option", str(error)) from error
        if saved is not None:
            self._resume(parse_message(saved))
        self.saved_at = self.diarizer._stream.intake.received
        model = model_name(settings) or "bic"
        return self._reply([dumps("ready", offset=self._offset, latency=settings.latency, model=model)])

    def feed(self, audio: bytes, fall_back: bool) -> Reply:
        """`audio` is whole samples."""
        self.diarizer.fall_back(fall_back)
        messages: list[str] = []
        try:
            for update in self._push(audio):
                messages += self._announce(update)
        except StreamdiarError as error:
            messages += self._announce(self.diarizer.finish())  # what came before the fault is still good
            return self._reply(messages, ServerError("bad_audio", str(error)))
        intake, every = self.diarizer._stream.intake, self.request.options.checkpoint_seconds
        if every and intake.received - self.saved_at >= every * intake.rate:
            messages += self.save().messages
        return self._reply(messages)

    def finish(self) -> Reply:
        messages = self._announce(self.diarizer.finish())
        talk_time = {speaker: round(seconds, 2) for speaker, seconds in self.talk_time.items()}
        return self._reply([*messages, dumps("summary", seconds=self.diarizer.seconds, talk_time=talk_time)])

    def save(self) -> Reply:
        self.saved_at = self.diarizer._stream.intake.received
        state = base64.b64encode(self.diarizer.save()).decode()
        # Base64 needs no escaping, and scanning it for that would cost more than saving it.
        head = dumps("checkpoint", offset=self._offset, talk_time=self.talk_time)
        return self._reply([f'{head[:-1]},"state":"{state}"}}'])

    @property
    def _offset(self) -> int:
        return self.diarizer._stream.intake.received * self.request.options.frame_bytes

    def _reply(self, messages: list[str], error: ServerError | None = None) -> Reply:
        return Reply(messages, self.diarizer._stream.intake.wanted * self.request.options.frame_bytes, error)

    def _push(self, audio: bytes) -> Iterator[Update]:
        intake = self.diarizer._stream.intake
        samples = self._decoder.decode(audio)
        while len(samples):
            count, before = min(intake.wanted, intake.rate // PUSHES_A_SECOND), intake.delivered
            update, samples = self.diarizer.push(samples[:count]), samples[count:]
            if intake.delivered > before:
                yield update

    def _announce(self, update: Update) -> list[str]:
        state, messages = self.diarizer._stream, []
        if update.fallback != self.fallback:
            self.fallback = update.fallback
            messages.append(dumps("fallback", active=update.fallback))
        for turn in update.final:
            if turn.speaker in self.talk_time or len(self.talk_time) < MOST_TALKERS:
                self.talk_time[turn.speaker] = self.talk_time.get(turn.speaker, 0) + turn.duration
        return [
            *messages,
            update_to_json(update, state.intake.delivered // state.intake.block_samples + state.finished),
        ]

    def _resume(self, message: dict[str, Any]) -> None:
        if message["type"] != "checkpoint":
            raise ServerError("bad_message", "with resume=true, the first message must be a checkpoint")
        try:
            self.diarizer = Diarizer.restore(base64.b64decode(message["state"], validate=True), self.request.settings)
            self.talk_time = {name: float(seconds) for name, seconds in message["talk_time"].items()}
        except checkpoint.IncompatibleCheckpoint as error:
            raise ServerError("incompatible_checkpoint", str(error)) from error
        except StreamdiarError as error:
            raise ServerError("bad_checkpoint", str(error)) from error
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise ServerError("bad_checkpoint", "the checkpoint is damaged: send it back as it came") from error
        options, state = self.request.options, self.diarizer._stream
        channels = state.intake.held[0].shape[1] if state.intake.held else options.channels
        if (state.intake.rate, channels) != (options.sample_rate, options.channels):
            problem = f"the checkpoint was made with sample_rate {state.intake.rate} and channels {channels}"
            raise ServerError("incompatible_checkpoint", problem)
        times = self.talk_time.values()
        is_sound = len(times) <= MOST_TALKERS and all(0 <= seconds <= state.intake.seconds + 1 for seconds in times)
        if state.finished or message.get("offset") != self._offset or not is_sound:
            raise ServerError("bad_checkpoint", "the checkpoint is damaged, or was made with another encoding")


@dataclass
class DiartStream(Stream):
    """Answers in RTTM lines, as diart's server does."""

    sent_until: float = 0.0

    def open(self, saved: str | None) -> Reply:
        return replace(super().open(saved), messages=[])

    def finish(self) -> Reply:
        """diart's client never says that it has ended, so a copy finishes, and the stream can go on."""
        return self._reply(self._announce(self.diarizer.fork().finish()))

    def _announce(self, update: Update) -> list[str]:
        new = [replace(t, start=max(t.start, self.sent_until)) for t in update.final if t.end > self.sent_until]
        self.sent_until = max(self.sent_until, update.final_until)
        return ["".join(rttm_line("stream", turn) for turn in join_turns(new))] if new else []


def warm_up(request: StreamRequest) -> None:
    """Load and run the models, and see that a client could send this server's checkpoints back."""
    stream = Stream(request)
    stream.diarizer = Diarizer(request.options.sample_rate, request.settings)
    stream.diarizer.push(np.zeros(2 * stream.diarizer.wanted))
    (saved,) = stream.save().messages
    if len(saved) > limits.MESSAGE_BYTES // 2:  # the rest is for the speaker memory and the audio of a step
        raise StreamdiarError("with these settings, checkpoints would be too large to resume from: lower --look-back")
