"""A stream's whole state as bytes, from which any machine with the same model carries on exactly.

    MAGIC, version (2 bytes), length of the JSON (4), CRC-32 of the rest (4), JSON, the arrays' contents

A checkpoint is untrusted input. It is checked against a new stream of the same settings, and never names a file.
"""

import copy
import json
import math
import struct
import zlib
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np

from streamdiar.errors import StreamdiarError
from streamdiar.frontend.activity import ActivityState, NeuralActivity
from streamdiar.models import load_detector, load_models, model_name
from streamdiar.online import soundness
from streamdiar.online.diarizer import Diarizer
from streamdiar.online.plain import Mismatch, Omitted, Reader, flatten, layout, require
from streamdiar.settings import Settings
from streamdiar.speakers.catalogue import NAMED_MODELS

MAGIC = b"streamdiar"
VERSION = 1  # raise it when a field changes its meaning; one that is added or removed changes `_layout`
PREFIX = struct.Struct(f"<{len(MAGIC)}sHII")
MOST_BYTES = 64 << 20
MOST_JSON_BYTES = 1 << 20
OWN_SETTINGS = ("model", "voices", "activity_model", "threads")  # each machine has its own paths and cores
OTHER_RELEASE = "the checkpoint was made by another release of streamdiar, whose streams hold other things"
OMITTED: Omitted = {ActivityState: ("middle", "half_range")}  # rebuilt from the audio


class IncompatibleCheckpoint(StreamdiarError):
    """The checkpoint is sound, but belongs to another version, model or settings."""


def save(diarizer: Diarizer) -> bytes:
    arrays: list[bytes] = []
    settings = diarizer.settings
    header = {
        "layout": _layout(diarizer),
        "model": model_identity(settings),
        "named_voices": settings.voices is not None,
        "settings": _shared_settings(settings),
        "rate": diarizer.state.intake.rate,
        "state": flatten(diarizer.state, arrays, OMITTED),
    }
    text = json.dumps(header, separators=(",", ":")).encode()
    body = b"".join([text, *arrays])
    if len(body) > MOST_BYTES or len(text) > MOST_JSON_BYTES:
        raise StreamdiarError(f"with these settings, the state is over a checkpoint's limit of {MOST_BYTES >> 20} MiB")
    return PREFIX.pack(MAGIC, VERSION, len(text), zlib.crc32(body)) + body


def restore(data: bytes, settings: Settings | None = None) -> Diarizer:
    """The stream that was saved. `settings` are needed if it used files: a model by path, or named voices."""
    try:
        header, arrays = _unpack(data)
        settings = _agreed_settings(header, settings)
        diarizer = Diarizer(header["rate"], settings)
        if header["layout"] != _layout(diarizer):
            raise IncompatibleCheckpoint(OTHER_RELEASE)
        fresh = diarizer.state
        vars(fresh.intake).update(covariance=None)  # its shape follows the channels, so `soundness` judges it
        reader = Reader(arrays, OMITTED, partial(_complete, settings))
        diarizer.state = reader.read(header["state"], Any, fresh, "state")
        require(not reader.unread, "it has bytes left over")
        require(diarizer.state.intake.rate == header["rate"], "it has two sample rates")
        _try_out(diarizer)
    except Mismatch as error:
        raise StreamdiarError(f"the checkpoint is damaged: {error}") from error
    return diarizer


def model_identity(settings: Settings) -> dict[str, str]:
    if settings.method == "bic":
        return {"name": "bic", "fingerprint": ""}
    return {"name": str(model_name(settings)), "fingerprint": load_models(settings)[1].fingerprint}


def _layout(diarizer: Diarizer) -> int:
    return zlib.crc32(layout(diarizer.state).encode())


def _shared_settings(settings: Settings) -> dict[str, Any]:
    shared = (field.name for field in fields(settings) if field.name not in OWN_SETTINGS)
    return {name: flatten(getattr(settings, name), [], {}) for name in shared}


def _unpack(data: bytes) -> tuple[dict[str, Any], memoryview]:
    require(len(data) >= PREFIX.size and data[: len(MAGIC)] == MAGIC, "it does not begin as a checkpoint does")
    _, version, text_size, checksum = PREFIX.unpack_from(data)
    if version != VERSION:
        raise IncompatibleCheckpoint(f"the checkpoint has format {version}, and this streamdiar reads format {VERSION}")
    body = memoryview(data)[PREFIX.size :]
    require(len(body) <= MOST_BYTES and text_size <= MOST_JSON_BYTES, "it is too large")
    require(zlib.crc32(body) == checksum, "its checksum is wrong")
    try:
        header = json.loads(bytes(body[:text_size]))
    except (ValueError, RecursionError) as error:
        raise Mismatch("its header is not JSON") from error
    kinds = {"layout": int, "model": dict, "named_voices": bool, "settings": dict, "rate": int, "state": dict}
    require(isinstance(header, dict) and {key: type(header[key]) for key in header} == kinds, "its header is wrong")
    return header, body[text_size:]


def _agreed_settings(header: dict[str, Any], settings: Settings | None) -> Settings:
    saved, name = header["settings"], str(header["model"].get("name"))[:80]
    if saved.keys() != _shared_settings(Settings()).keys():
        raise IncompatibleCheckpoint(OTHER_RELEASE)
    if settings is None:
        if name not in (*NAMED_MODELS, "bic") or header["named_voices"]:
            raise IncompatibleCheckpoint("the checkpoint's stream used a model file or named voices: pass its settings")
        settings = Settings(**saved) if name == "bic" else Settings(**saved, model=name)
    own, fingerprint = model_identity(settings), header["model"].get("fingerprint")
    if fingerprint != own["fingerprint"]:  # a copy under another name will do
        theirs, ours = f"{name} {str(fingerprint)[:16]}".strip(), " ".join(own.values()).strip()
        raise IncompatibleCheckpoint(f"the checkpoint was made with the model {theirs}, and this is {ours}")
    for key, value in _shared_settings(settings).items():
        if saved[key] != value:
            raise IncompatibleCheckpoint(f"the checkpoint was made with {key} {str(saved[key])[:40]}, not {value}")
    if header["named_voices"] != (settings.voices is not None):
        raise IncompatibleCheckpoint(f"the checkpoint was made {'without' if settings.voices else 'with'} named voices")
    return settings


def _complete(settings: Settings, part: object) -> None:
    soundness.check(part, settings)
    if isinstance(part, ActivityState):
        detector = load_detector(settings)
        assert isinstance(detector, NeuralActivity)
        detector.refilter(part, settings.timing)


def _try_out(diarizer: Diarizer) -> None:
    """Run a copy for one more step, so that a fault which no rule above names shows now and not in mid-stream."""
    if diarizer.state.finished:
        return
    trial = fork(diarizer)
    intake = trial.state.intake
    try:
        with np.errstate(all="ignore"):
            update = trial.push(np.zeros((intake.wanted, intake.held[0].shape[1] if intake.held else 1), np.float32))
    except Exception as error:  # whatever the engine raises on a state that it could not have reached
        raise Mismatch("the engine cannot go on from it") from error
    require(all(math.isfinite(turn.confidence) for turn in update.final + update.pending), "its numbers overflow")


def fork(diarizer: Diarizer) -> Diarizer:
    """A second stream with the same past."""
    twin = copy.copy(diarizer)
    twin.state = copy.deepcopy(diarizer.state)
    return twin
