"""The text frames of the protocol, as schemas."""

import re
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from streamdiar.errors import StreamdiarError
from streamdiar.server import limits
from streamdiar.turns import Update

type Count = Annotated[int, Meta(ge=0, le=1 << 53)]  # as far as JavaScript counts exactly
type Name = Annotated[str, Meta(min_length=1, max_length=limits.NAME_CHARACTERS)]
type Seconds = Annotated[float, Meta(ge=0, le=1e12)]


class Message(Struct, tag_field="type", tag=str.lower):
    pass


class KeepAlive(Message, tag="keep_alive"):
    pass


class End(Message):
    pass


class Rename(Message):
    label: Name
    name: Name


class Enroll(Message):
    name: Name
    audio: bytes
    sample_rate: int | None = None  # None: as in the stream
    channels: int = 1
    encoding: str | None = None


class Skip(Message):
    seconds: float


class Flush(Message):
    pass


class Malformed(Message):
    """A call whose fields are wrong. It is refused in its turn: an empty name must not end a stream."""

    problem: str


type Call = Rename | Enroll | Skip | Flush | Malformed
"""Takes effect at its place in the audio. A stream's calls count from 1, and each gets a `Step` or a `Refused`."""


class Ready(Message):
    offset: int
    latency: float
    model: str


class Step(Message, tag="update", omit_defaults=True):
    """On the wire, the fields of an `Update` follow these."""

    sequence: int
    call: int | None = None


class Refused(Message):
    call: int
    message: str


class Fallback(Message):
    active: bool


class Checkpoint(Message):
    offset: Count
    talk_time: Annotated[dict[str, Seconds], Meta(max_length=limits.MOST_TALKERS)]
    state: bytes
    calls: Count = 0


class Summary(Message):
    seconds: float
    talk_time: dict[str, float]


class Error(Message):
    code: str
    message: str
    retry: bool


class Unknown(Struct):
    """Any message: the protocol may gain types."""

    type: str


def _plain(value: object) -> object:
    return value.item()  # type: ignore[attr-defined]  # one of numpy's scalars


_encoder = msgspec.json.Encoder(enc_hook=_plain)
CHECKPOINT, UPDATE = msgspec.json.Decoder(Checkpoint), msgspec.json.Decoder(Update)
_ANY = msgspec.json.Decoder(Unknown)
_FROM_CLIENT = msgspec.json.Decoder(KeepAlive | End | Rename | Enroll | Skip | Flush)
_CALLS = [kind.__struct_config__.tag for kind in (Rename, Enroll, Skip, Flush)]
_FROM_SERVER = {
    kind.__struct_config__.tag: msgspec.json.Decoder(kind)
    for kind in (Ready, Step, Refused, Checkpoint, KeepAlive, Summary, Error)
}


def encode(message: Message, update: Update | None = None) -> str:
    text = _encoder.encode(message)
    return (text if update is None else b"%s,%s" % (text[:-1], _encoder.encode(update)[1:])).decode()


def decode[T](text: str, schema: msgspec.json.Decoder[T]) -> T:
    try:
        return schema.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise StreamdiarError(explain(error)) from None


def type_of(text: str) -> str:
    return decode(text, _ANY).type


def from_client(text: str) -> KeepAlive | End | Call:
    try:
        return decode(text, _FROM_CLIENT)
    except StreamdiarError as error:
        if type_of(text) in _CALLS:
            return Malformed(str(error))
        raise


def from_server(text: str) -> Message | Unknown:
    schema = _FROM_SERVER.get(type_of(text))
    return decode(text, schema) if schema else decode(text, _ANY)


def explain(error: Exception) -> str:
    """msgspec's complaint as one short line, with the field first. It may quote anything that was sent."""
    problem, _, field = str(error).rpartition(" - at `$.") if " - at `$." in str(error) else (str(error), "", "")
    line = f"{field.rstrip('`')}: {problem}" if field else problem
    return re.sub(r"\s", " ", line[:200])
