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
from pathlib import Path
from typing import Any

import numpy as np

from streamdiar.audio.intake import LARGEST_SAMPLE, LEAD_SAMPLES, MOST_CHANNELS, Intake
from streamdiar.audio.ring import Ring
from streamdiar.clock import FRAME_SAMPLES, SAMPLE_RATE
from streamdiar.errors import StreamdiarError
from streamdiar.frontend.activity import VOICES, Heard, NeuralActivity
from streamdiar.models import load_detector, load_models
from streamdiar.online.diarizer import Diarizer
from streamdiar.online.memory import Memory
from streamdiar.online.plain import Mismatch, Omitted, Reader, flatten, require
from streamdiar.online.tracker import Tracker
from streamdiar.settings import Settings

MAGIC = b"streamdiar"
VERSION = 1  # raise it whenever a field of the state is added, removed or given a new meaning
PREFIX = struct.Struct(f"<{len(MAGIC)}sHII")
MOST_BYTES = 64 << 20
MOST_JSON_BYTES = 1 << 20
NAMED_MODELS = ("builtin", "campplus", "ivector")
OWN_SETTINGS = ("model", "voices", "activity_model", "threads")  # each machine has its own paths and cores
OMITTED: Omitted = {Heard: ("middle", "half_range")}  # rebuilt from the audio


class IncompatibleCheckpoint(StreamdiarError):
    """The checkpoint is sound, but belongs to another version, model or settings."""


def save(diarizer: Diarizer) -> bytes:
    arrays: list[bytes] = []
    settings = diarizer.settings
    header = {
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
        fresh = diarizer.state
        vars(fresh.intake).update(covariance=None)  # its shape follows the channels, so `_check_intake` judges it
        reader = Reader(arrays, OMITTED, partial(_check, diarizer))
        diarizer.state = reader.read(header["state"], Any, fresh, "state")
        require(not reader.unread, "it has bytes left over")
        _try_out(diarizer)
    except Mismatch as error:
        raise StreamdiarError(f"the checkpoint is damaged: {error}") from error
    return diarizer


def model_identity(settings: Settings) -> dict[str, str]:
    if settings.method == "bic":
        return {"name": "bic", "fingerprint": ""}
    return {"name": Path(settings.model).name, "fingerprint": load_models(settings)[1].fingerprint}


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
    kinds = {"model": dict, "named_voices": bool, "settings": dict, "rate": int, "state": dict}
    require(isinstance(header, dict) and {key: type(header[key]) for key in header} == kinds, "its header is wrong")
    return header, body[text_size:]


def _agreed_settings(header: dict[str, Any], settings: Settings | None) -> Settings:
    saved, name = header["settings"], str(header["model"].get("name"))[:80]
    require(saved.keys() == _shared_settings(Settings()).keys(), "it lists the wrong settings")
    if settings is None:
        if name not in (*NAMED_MODELS, "bic") or header["named_voices"]:
            raise IncompatibleCheckpoint("the checkpoint's stream used a model file or named voices: pass its settings")
        settings = Settings(**saved) if name == "bic" else Settings(**saved, model=name)
    if header["model"] != (own := model_identity(settings)):
        theirs = f"{name} {str(header['model'].get('fingerprint'))[:16]}".strip()
        ours = " ".join(own.values()).strip()
        if header["model"].get("fingerprint") != own["fingerprint"]:  # a copy under another name will do
            raise IncompatibleCheckpoint(f"the checkpoint was made with the model {theirs}, and this is {ours}")
    for key, value in _shared_settings(settings).items():
        if saved[key] != value:
            raise IncompatibleCheckpoint(f"the checkpoint was made with {key} {str(saved[key])[:40]}, not {value}")
    if header["named_voices"] != (settings.voices is not None):
        raise IncompatibleCheckpoint(f"the checkpoint was made {'without' if settings.voices else 'with'} named voices")
    return settings


def _check(new: Diarizer, value: Any, fresh: Any) -> None:
    """What shapes and types cannot say: the values that size an array or end a loop."""
    settings = new.settings
    if isinstance(value, Intake):
        _check_intake(value, fresh)
    elif isinstance(value, Ring):
        require(value.end >= 0, "ends before the stream began")
    elif isinstance(value, Heard):
        detector = load_detector(settings)
        assert isinstance(detector, NeuralActivity)
        detector.refilter(value, settings.timing)
    elif isinstance(value, Memory):
        require({len(column) for column in vars(value).values()} == {len(value)}, "has columns of unequal length")
        require(len(value) <= settings.memory, "is over its limit")
        require((value.weight >= 0).all() and (value.seconds >= 0).all(), "has a negative weight")
        require(((value.voice >= -1) & (value.voice < VOICES)).all(), "names a voice that cannot be")
    elif isinstance(value, Tracker):
        most = settings.memory + 4 * value.speaker.size
        for speakers, least in ((value.speaker, -1), (value.memory.speaker, 0)):
            require(((speakers >= least) & (speakers < most)).all(), "names a speaker that cannot be")
        require(0 <= value.final_frames <= value.frames, "has labelled more than it has heard")
        require(0 <= value.labels.count <= VOICES * value.frames, "has given out more labels than it could")
    elif type(value) is type(new.state):
        heard = value.intake.delivered // FRAME_SAMPLES
        require(0 <= value.final_until <= value.intake.received / value.intake.rate, "has labels for unheard audio")
        require(all(getattr(part, "frames", 0) <= heard for part in vars(value).values()), "has clocks that disagree")


def _check_intake(intake: Intake, fresh: Intake) -> None:
    require((intake.rate, intake.block_samples) == (fresh.rate, fresh.block_samples), "has the wrong rate or step")
    require(intake.received >= 0 and intake.delivered >= 0, "has a negative clock")
    require(intake.delivered % intake.block_samples == 0, "is between two steps")
    require(intake.wanted > 0, "has audio that it should have labelled")
    last_block_start = (intake.delivered - intake.block_samples) * intake.rate // SAMPLE_RATE
    require(last_block_start <= intake.received, "has labelled audio that it never had")
    require(all(part.ndim == 2 and part.dtype == np.float32 for part in intake.held), "holds what is not audio")
    channels = intake.held[0].shape[1] if intake.held else 1
    require(1 <= channels <= MOST_CHANNELS, "has too many channels")
    for part in intake.held:
        require(part.shape[1] == channels, "has changed its channels")
        require(np.abs(part).max(initial=0) <= LARGEST_SAMPLE, "holds an impossible sample")
    needed_from = max(0, (intake.delivered - LEAD_SAMPLES) * intake.rate // SAMPLE_RATE)
    require(sum(map(len, intake.held)) == max(0, intake.received - needed_from), "holds the wrong amount of audio")
    require(intake.covariance.shape in ((1, 1), (channels, channels)), "has the wrong covariance")
    require(intake.offset is None or intake.offset.shape == (channels,), "has the wrong offset")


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
