"""A stream as bytes, from which any machine with the same model carries on exactly.

    MAGIC, format (2 bytes), CRC-32 of the rest (4), the MessagePack of `schema.Checkpoint`

A checkpoint is untrusted input. It never names a file, and changes no setting of the stream that takes it.
"""

import struct
import zlib
from copy import replace
from dataclasses import fields
from pathlib import Path

import msgspec

from streamdiar.audio.raw import RawDecoder
from streamdiar.errors import StreamdiarError
from streamdiar.online import format1, schema, snapshot
from streamdiar.online.hearing import Setup
from streamdiar.online.schema import Damaged, Identity, require
from streamdiar.online.stream import Stream
from streamdiar.settings import Settings
from streamdiar.speakers.catalogue import NAMED_MODELS

MAGIC = b"streamdiar"
FORMAT = 2
PREFIX = struct.Struct(f"<{len(MAGIC)}sHI")
OWN_SETTINGS = ("model", "voices", "activity_model", "threads")  # each machine has its own paths and cores
SHARED_SETTINGS = {setting.name: setting for setting in fields(Settings) if setting.name not in OWN_SETTINGS}

_DECODER = msgspec.msgpack.Decoder(schema.Checkpoint)


class IncompatibleCheckpoint(StreamdiarError):
    """The checkpoint is sound, but belongs to another format, model or settings."""


def save(stream: Stream, *, audio: bool) -> bytes:
    settings = stream.setup.settings
    chosen = settings.chosen | ({"activity": settings.activity} if settings.activity_model else {})
    shared = {
        key: SHARED_SETTINGS[key].metadata["type"](value) for key, value in chosen.items() if key in SHARED_SETTINGS
    }
    identity = Identity(*_model(stream.setup), shared, stream.voices_digest, not stream.folder_voices)
    return pack(snapshot.describe(stream, identity, audio=audio))


def pack(saved: schema.Checkpoint) -> bytes:
    body = msgspec.msgpack.encode(saved)
    if len(body) > schema.MOST_BYTES:
        raise StreamdiarError(f"with these settings, a checkpoint is over its limit of {schema.MOST_BYTES >> 20} MiB")
    return PREFIX.pack(MAGIC, FORMAT, zlib.crc32(body)) + body


def unpack(data: bytes) -> schema.Checkpoint | format1.Checkpoint:
    require(len(data) >= PREFIX.size and data[: len(MAGIC)] == MAGIC, "it does not begin as a checkpoint does")
    require(len(data) <= PREFIX.size + schema.MOST_BYTES, "it is too large")
    (_, version, checksum), body = PREFIX.unpack_from(data), memoryview(data)[PREFIX.size :]
    if version == 1:
        return format1.Checkpoint.read(data)
    if version != FORMAT:
        raise IncompatibleCheckpoint(f"the checkpoint has format {version}, and this streamdiar reads up to {FORMAT}")
    require(zlib.crc32(body) == checksum, "its checksum is wrong")
    try:
        return _DECODER.decode(body)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise Damaged(f"{error!s:.200}") from error


def model_of(data: bytes) -> str:
    """The name of the model that a checkpoint was made with, or "bic". It loads none."""
    return unpack(data).identity.model


def restore(data: bytes, settings: Settings | None, encoding: str | None, channels: int | None) -> Stream:
    """`settings` are needed if the stream used files: a model by path, or a folder of named voices."""
    saved = unpack(data)
    setup = _agreed_setup(saved.identity, settings)
    if isinstance(saved, format1.Checkpoint):
        saved = saved.migrate(setup)
    audio = saved.audio
    for name, own, theirs in (("encoding", encoding, audio.encoding), ("channels", channels, audio.channels)):
        if own and theirs and own != theirs:
            raise IncompatibleCheckpoint(f"the checkpoint was made with {name} {theirs!s:.40}, not {own}")
    decoder = RawDecoder(encoding or audio.encoding or "s16le", channels or audio.channels or 1)
    stream = Stream(audio.rate, decoder, setup.settings)
    _require_its_voices(saved, stream)
    snapshot.load(saved, stream)
    return stream


def _model(setup: Setup) -> tuple[str, str, str]:
    if not setup.model:
        return "bic", "", ""
    return Path(setup.settings.model).name, setup.model.fingerprint, setup.model.tuning


def _agreed_setup(saved: Identity, settings: Settings | None) -> Setup:
    chosen, name = {key: value for key, value in saved.settings.items() if key in SHARED_SETTINGS}, saved.model[:80]
    if settings is None:
        if name not in (*NAMED_MODELS, "bic") or not saved.holds_voices:
            raise IncompatibleCheckpoint("the checkpoint's stream used a model file or named voices: pass its settings")
        settings = Settings.for_mode("live", None, chosen if name == "bic" else chosen | {"model": name})
    elif settings.model == "auto" and settings.method != "bic" and name in NAMED_MODELS:
        settings = replace(settings, model=name)
    setup = Setup.load(Settings.for_mode("live", settings, {}))
    own_name, fingerprint, tuning = _model(setup)
    if saved.fingerprint != fingerprint and not format1.carries_over(saved, own_name):  # a renamed copy will do
        theirs, ours = f"{name} {saved.fingerprint:.16}".strip(), f"{own_name} {fingerprint}".strip()
        raise IncompatibleCheckpoint(f"the checkpoint was made with the model {theirs}, and this is {ours}")
    if saved.tuning not in (None, tuning):
        raise IncompatibleCheckpoint(f"the checkpoint was made with another calibration of the model {name}")
    other = Settings.for_mode("live", None, chosen | ({"model": settings.model} if setup.model else {}))
    for key in SHARED_SETTINGS:
        if (value := getattr(other, key)) != getattr(settings, key):
            raise IncompatibleCheckpoint(f"the checkpoint was made with {key} {value}, not {getattr(settings, key)}")
    return setup


def _require_its_voices(saved: schema.Checkpoint, stream: Stream) -> None:
    """With others, a speaker could lose a name or gain a stranger's."""
    theirs, ours = saved.identity.voices, stream.voices_digest
    if saved.identity.holds_voices and not ours:
        stream.voices_digest = theirs or ""
    elif theirs is None:
        known = stream.voices.names if stream.voices else ()
        if stream.setup.settings.voices is None or any(
            name not in known for name, _ in saved.names.recognised.values()
        ):
            raise IncompatibleCheckpoint("the checkpoint was made with other named voices")
    elif theirs != ours:
        kind = "with other" if theirs and ours else "with" if theirs else "without"
        raise IncompatibleCheckpoint(f"the checkpoint was made {kind} named voices")
