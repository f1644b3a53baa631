"""Checkpoint format 2: what a stream knows, as MessagePack. msgspec checks every type and range here.

These names are stored data. A new field needs a default; any other change needs a new format and a migration.
"""

import math
from compression import zstd
from typing import Annotated, Literal, Self

import numpy as np
from msgspec import Meta, Struct

from streamdiar.errors import StreamdiarError

MOST_BYTES = 64 << 20  # of a checkpoint, and of one of its arrays
MOST_ITEMS = 1 << 14
MOST_LABELS = 1 << 16  # BIC keeps a row for each label that was ever given
MOST_PIECES = 2048

type Count = Annotated[int, Meta(ge=0, le=1 << 53)]
type Label = Annotated[int, Meta(ge=0, lt=MOST_LABELS)]
type AnyLabel = Annotated[int, Meta(ge=-1, lt=MOST_LABELS)]  # or -1 for none
type Speaker = Annotated[int, Meta(ge=-1, lt=2 * MOST_PIECES)]
type Number = Annotated[float, Meta(ge=-1e30, le=1e30)]
type Amount = Annotated[float, Meta(ge=0, le=1e30)]
type Text = Annotated[str, Meta(max_length=1000)]
type Some[Item] = Annotated[list[Item], Meta(max_length=MOST_ITEMS)]
type Turn = tuple[Amount, Amount, Text, Annotated[float, Meta(ge=0, le=1)]]  # start, end, speaker, confidence


class Damaged(StreamdiarError):
    def __str__(self) -> str:
        return f"the checkpoint is damaged: {self.args[0]}"


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Damaged(problem)


class Array(Struct, array_like=True):
    """Zstandard of every value's first byte, then of every second byte, and so on: like with like."""

    dtype: Literal["|b1", "<i4", "<i8", "<f4", "<f8"]
    shape: Annotated[tuple[Count, ...], Meta(max_length=6)]
    data: bytes

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        dtype, packer = values.dtype.newbyteorder("<"), zstd.ZstdCompressor()
        planes = np.frombuffer(values.astype(dtype).tobytes(), np.uint8).reshape(-1, dtype.itemsize).T
        data = b"".join(packer.compress(plane.tobytes(), packer.FLUSH_BLOCK) for plane in planes) + packer.flush()
        return cls(dtype.str, values.shape, data)  # type: ignore[arg-type]

    @property
    def size(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def read(self, dtype: type | None = None, shape: tuple[int | None, ...] | None = None) -> np.ndarray:
        """The values, if they are of that type and shape, in which None stands for any length."""
        own, shape = np.dtype(self.dtype), self.shape if shape is None else shape
        fits = len(shape) == len(self.shape) and all(a in (None, b) for a, b in zip(shape, self.shape, strict=True))
        require(fits and own.name == np.dtype(dtype or own).name, "an array has the wrong shape or type")
        require(max([self.size, *self.shape]) <= MOST_BYTES, "an array is too large")
        try:
            data = zstd.ZstdDecompressor().decompress(self.data, self.size)
            values = np.frombuffer(data, np.uint8).reshape(own.itemsize, -1).T.copy().view(own).reshape(self.shape)
        except (zstd.ZstdError, ValueError) as error:
            raise Damaged("an array cannot be unpacked") from error
        require(own.kind != "f" or (np.abs(values) <= 1e35).all(), "an array is out of range")
        return values.astype(own.name, copy=False)


class Identity(Struct):
    """What a stream must share with this one to take over from it."""

    model: Text  # its name, or "bic"
    fingerprint: Text  # of its weights
    tuning: Text | None  # of a calibration that is not the shipped one; None if that is not known
    settings: dict[Text, int | float | Text]  # those that were chosen: the rest follow each release's defaults
    voices: Text | None  # a digest of those in the settings, "" for none; None for some whose digest is not known
    holds_voices: bool  # all that it has, so that it needs no folder


class Audio(Struct):
    """The clock, the last steps' audio, and the input at the point from which it goes on."""

    rate: Count
    encoding: Text | None
    channels: Count | None
    skipped: Count
    received: Count  # at that point
    delivered: Count
    held: Array | None
    offset: Array | None
    covariance: Array
    cut_sample: Annotated[bytes, Meta(max_length=256)]
    blocks: Array  # (steps, samples) before that point, mono at 16 kHz
    for_bic: Some[bool]  # for each of those steps, and for each after it that must be pushed again
    until: Count  # samples received when it was saved
    carry_after: Count  # steps
    carry: Annotated[dict[Text, Array], Meta(max_length=1000)]  # the front end's own; see tape.py


class Piece(Struct, array_like=True):
    weight: Amount
    seconds: Amount
    speaker: Label
    label: AnyLabel
    local: Annotated[int, Meta(ge=-1, le=2)]
    end: Count  # in frames


class Memory(Struct):
    pieces: Annotated[list[Piece], Meta(max_length=MOST_PIECES)]
    moments: Array


class Cell(Struct, array_like=True):
    """A segment of the window."""

    local: Annotated[int, Meta(ge=0, le=2)]
    age: Count  # in segments from the next window's end
    speaker: Speaker
    label: AnyLabel
    sounds: bool


class Tracker(Struct):
    memory: Memory
    window: Some[Cell]
    labels: Label  # how many have gone out
    orphaned_at: dict[Label, Count]
    scatter: tuple[Amount, Amount] = 0, 0


class Handover(Struct):
    speakers: Annotated[list[tuple[Label, Amount]], Meta(max_length=64)]  # with their frames
    moments: Array
    kept_labels: Some[Label]
    kept_features: Array


class Cutter(Struct):
    frames: Some[Count]
    rows: Array
    middle: Count
    start: Count
    peak: Count
    peak_value: Number
    last_value: Number


class Bic(Struct):
    memory: Memory
    labels: Label
    ghosts: dict[Label, Amount]
    belief: Annotated[list[Amount], Meta(max_length=MOST_LABELS)]
    cutter: Cutter


class Names(Struct):
    count: Label
    given: dict[Label, Text]
    recognised: dict[Label, tuple[Text, Count]]  # with the frame since which
    went_out_unnamed: list[Label]
    heirs: dict[Label, Label]


class Voices(Struct):
    voices: Annotated[list[tuple[Text, Amount]], Meta(min_length=1, max_length=MOST_ITEMS)]  # with their weights
    moments: Array


class Timeline(Struct):
    final_until: Amount
    unstopped: Some[Text]
    recent: Some[Turn]
    pending: Some[Turn]
    speaking: Some[Text]
    gaps: Some[tuple[Count, Amount]] = []
    # For the next update.
    final: list[Turn] = []
    aliases: list[tuple[Text, Text]] = []
    changes: list[Amount] = []
    events: list[tuple[Literal["start", "stop"], Text, Amount]] = []


class Checkpoint(Struct):
    identity: Identity
    audio: Audio
    final_frames: Count
    tracker: Tracker | None  # None with the bic method
    handover: Handover
    bic: Bic | None  # while BIC is at work
    names: Names
    voices: Voices | None
    timeline: Timeline
    wants_fallback: bool
    finished: bool
