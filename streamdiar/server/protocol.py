"""Version 1 of the protocol: its options, errors and messages. No I/O, and no heavy imports."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Any, Self
from urllib.parse import parse_qsl

from streamdiar.errors import StreamdiarError
from streamdiar.server import limits
from streamdiar.settings import Settings
from streamdiar.turns import Alias, Turn, Update

PATH = "/v1/stream"
TOKEN_VARIABLE = "STREAMDIAR_TOKEN"
SAMPLE_BYTES = {"s16le": 2, "s32le": 4, "f32le": 4, "mulaw": 1, "alaw": 1}
CLIENT_SETTINGS = ("latency", "speakers", "max_speakers", "method")
LIVE_CHECKPOINT_SECONDS, RECORDING_CHECKPOINT_SECONDS = 5, 30

CLOSE_CODES = {
    "bad_option": 1008,
    "bad_message": 1008,
    "bad_audio": 1008,
    "bad_checkpoint": 1008,
    "incompatible_checkpoint": 1008,
    "too_large": 1009,
    "idle": 1008,
    "internal": 1011,
    "worker_lost": 1011,
    "shutting_down": 1012,
    "busy": 1013,
}
RETRIED = ("idle", "worker_lost", "shutting_down", "busy")
HTTP_STATUSES = {"unauthorized": 401, "forbidden_origin": 403, "forbidden_host": 403, "not_found": 404}


class ServerError(StreamdiarError):
    """An error of the protocol: a stable `code`, and a sentence."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return self.message

    def to_json(self) -> str:
        return dumps("error", code=self.code, message=self.message, retry=self.code in RETRIED)


@dataclass(frozen=True)
class Options:
    """The query string, but for the engine's settings."""

    sample_rate: int = 16_000
    channels: int = 1
    encoding: str = "s16le"
    live: bool = True
    resume: bool = False
    checkpoint_every: float | None = None

    def __post_init__(self) -> None:
        least, most = limits.CHECKPOINT_SECONDS
        if self.encoding not in SAMPLE_BYTES:
            raise StreamdiarError(f"encoding must be one of {', '.join(SAMPLE_BYTES)}, not {self.encoding[:40]!r}")
        if self.channels < 1:
            raise StreamdiarError(f"channels must be at least 1, not {self.channels}")
        if not 0 < self.sample_rate * self.channels <= limits.SAMPLES_A_SECOND:
            raise StreamdiarError(f"sample_rate times channels must be from 1 to {limits.SAMPLES_A_SECOND}")
        if self.checkpoint_every and not least <= self.checkpoint_every <= most:
            raise StreamdiarError(f"checkpoint_every must be from {least} to {most} seconds, or 0 for never")

    @property
    def frame_bytes(self) -> int:
        return self.channels * SAMPLE_BYTES[self.encoding]

    @property
    def bytes_a_second(self) -> int:
        return self.sample_rate * self.frame_bytes

    @property
    def checkpoint_seconds(self) -> float:
        usual = LIVE_CHECKPOINT_SECONDS if self.live else RECORDING_CHECKPOINT_SECONDS
        return usual if self.checkpoint_every is None else self.checkpoint_every


@dataclass(frozen=True)
class StreamRequest:
    options: Options
    settings: Settings

    @classmethod
    def parse(cls, query: str, own: dict[str, Any]) -> Self:
        """`own` holds the settings that the server was started with."""
        try:
            given = _parse_query(query)
            chosen = {name: given.pop(name) for name in CLIENT_SETTINGS if name in given}
            return cls(Options(**given), _settings(own, chosen))
        except StreamdiarError as error:
            raise ServerError("bad_option", str(error)) from error


_BOOLEAN = {"true": True, "false": False}.__getitem__, "true or false"
_WHOLE, _NUMBER, _WORD = (int, "a whole number"), (float, "a number"), (str, "a word")
_OPTIONS: dict[str, tuple[Any, str]] = {
    "sample_rate": _WHOLE,
    "channels": _WHOLE,
    "encoding": _WORD,
    "latency": _NUMBER,
    "speakers": _WHOLE,
    "max_speakers": _WHOLE,
    "method": _WORD,
    "live": _BOOLEAN,
    "resume": _BOOLEAN,
    "checkpoint_every": _NUMBER,
}


def _parse_query(query: str) -> dict[str, Any]:
    given = {}
    for name, text in parse_qsl(query, keep_blank_values=True):
        if name not in _OPTIONS:
            raise StreamdiarError(f"there is no option {name[:40]!r}; the options are {', '.join(_OPTIONS)}")
        if name in given:
            raise StreamdiarError(f"{name} is given twice")
        convert, expected = _OPTIONS[name]
        try:
            given[name] = convert(text)
        except KeyError, ValueError:
            raise StreamdiarError(f"{name} must be {expected}, not {text[:40]!r}") from None
    return given


def _settings(own: dict[str, Any], chosen: dict[str, Any]) -> Settings:
    if max(chosen.get("speakers", 0), chosen.get("max_speakers", 0)) > limits.MOST_SPEAKERS:
        raise StreamdiarError(f"speakers and max_speakers must be at most {limits.MOST_SPEAKERS}")
    if own.get("method") == "bic" and chosen.get("method") == "vbhmm":
        raise StreamdiarError("this server has no speaker model loaded, so method must be bic")
    method = chosen.get("method")
    others = {field.name for field in fields(Settings) if method not in field.metadata.get("methods", [method])}
    kept = {name: value for name, value in own.items() if not (method and name in others)}
    return Settings.for_mode("live", None, kept | chosen)


def dumps(kind: str, **content: Any) -> str:
    return json.dumps({"type": kind, **content}, separators=(",", ":"), allow_nan=False)


def parse_message(text: str) -> dict[str, Any]:
    try:
        message = json.loads(text)
    except ValueError, RecursionError:
        message = None
    if not isinstance(message, dict) or not isinstance(message.get("type"), str):
        raise ServerError(
            "bad_message", 'a text frame must be a JSON object with a "type"; audio goes in binary frames'
        )
    return message


def update_to_json(update: Update, sequence: int) -> str:
    return dumps("update", sequence=sequence, **asdict(update))


def update_from_json(message: dict[str, Any]) -> Update:
    def turns(key: str) -> tuple[Turn, ...]:
        return tuple(Turn(turn["start"], turn["end"], turn["speaker"], turn["confidence"]) for turn in message[key])

    aliases = tuple(Alias(alias["speaker"], alias["same_as"]) for alias in message["aliases"])
    changes = tuple(message["changes"])
    return Update(turns("final"), turns("pending"), message["final_until"], aliases, changes, message["fallback"])
