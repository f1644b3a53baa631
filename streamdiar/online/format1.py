"""The migration of checkpoint format 1, which release 0.1.0 wrote: a dump of its inner fields, under their names then.

    MAGIC, format (2 bytes), length of the JSON (4), CRC-32 of the rest (4), JSON, the arrays' contents

It holds about five seconds of audio if the detector was neural, and none otherwise. The window's speech that is older
than that goes into the speaker memory, from the speaker model's stored outputs. The result is checked as any format 2.
"""

import json
import math
import struct
import zlib
from copy import replace
from dataclasses import dataclass
from itertools import batched
from typing import Any, Self

import msgspec
import numpy as np

from streamdiar.clock import FRAME_RATE
from streamdiar.inference.evidence import Evidence
from streamdiar.online import schema
from streamdiar.online.hearing import Setup
from streamdiar.online.schema import Array, Damaged, Identity, require
from streamdiar.online.snapshot import describe_memory, describe_window
from streamdiar.speakers.catalogue import WEIGHTS
from streamdiar.speakers.memory import Memory
from streamdiar.speakers.model import SpeakerModel
from streamdiar.turns import anonymous

PREFIX = struct.Struct("<10sHII")
MOST_JSON_BYTES = 1 << 20
DEFAULTS = {
    "method": "vbhmm", "context": "refine", "look_back": 5.0, "look_ahead": 4.0, "weights": "poisson",
    "change_rate": 0.1, "iterations": 2, "memory": 256, "new_speaker_seconds": 0.7, "speech_threshold": 0.6,
    "overlap_threshold": 0.45, "pause": 0.2, "cepstra": "mfcc", "deltas": 0, "change_window": 2.0,
    "refinement": "window", "metric": "mahalanobis", "coefficients": 13,
}  # fmt: skip
OLD_BUILTIN = "8b26ff40ec9a4a91"
OLD_HEAD = WEIGHTS / "builtin-1-head.npy"  # that network's last layer: the weights, then a row of biases
OLD_TO_NEW = WEIGHTS / "builtin-from-1.npy"  # from its embeddings to those of today's builtin
OLD_STRIDE, OLD_VARIANCE_FLOOR = 4, 1e-4
OVERLAP, WEIGHT = 4, 5  # columns of the votes
PIECE_SEGMENTS = 5  # as many as enhanced a segment
FAULTS = ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError


def carries_over(saved: Identity, model: str) -> bool:
    """Whether that model can go on from other weights than its own."""
    return saved.tuning is None and (saved.fingerprint, model) == (OLD_BUILTIN, "builtin")


@dataclass(frozen=True)
class Checkpoint:
    identity: Identity
    state: Any

    @classmethod
    def read(cls, data: bytes) -> Self:
        require(len(data) >= PREFIX.size, "it is cut short")
        (_, _, size, checksum), body = PREFIX.unpack_from(data), memoryview(data)[PREFIX.size :]
        require(zlib.crc32(body) == checksum and size <= MOST_JSON_BYTES, "its checksum is wrong")
        unread = body[size:]

        def with_array(node: dict[str, Any]) -> Any:
            nonlocal unread
            if node.keys() != {"dtype", "shape"}:
                return node
            described = msgspec.convert([node["dtype"], node["shape"], b""], Array)
            array = np.frombuffer(unread, described.dtype, math.prod(described.shape)).reshape(described.shape)
            unread = unread[array.nbytes :]
            return array

        try:
            header = json.loads(bytes(body[:size]), object_hook=with_array)
            model, settings, named = header["model"], header["settings"], header["named_voices"]
            usual = DEFAULTS | {"reach": 10 if model["name"].endswith(("ivector", ".npz")) else 2}
            chosen = {key: value for key, value in settings.items() if value not in (None, usual.get(key))}
            identity = {"model": model["name"], "fingerprint": model["fingerprint"], "tuning": None, "settings": chosen}
            return cls(
                msgspec.convert(identity | {"voices": None if named else "", "holds_voices": not named}, Identity),
                header["state"],
            )
        except (*FAULTS, msgspec.ValidationError) as error:
            raise Damaged("its header is wrong") from error

    def migrate(self, setup: Setup) -> schema.Checkpoint:
        try:
            with np.errstate(all="ignore"):
                return msgspec.msgpack.decode(msgspec.msgpack.encode(self._migrated(setup)), type=schema.Checkpoint)
        except (*FAULTS, msgspec.MsgspecError) as error:
            raise Damaged("it is not a state of format 1") from error

    def _migrated(self, setup: Setup) -> schema.Checkpoint:
        state, full, bic = self.state, self.state["full"], self.state["bic"]
        for_bic = not full or full["fallback"]
        clock = (bic if for_bic else full)["tracker"]
        audio, final_frames = _audio(state, setup, for_bic), clock["final_frames"]
        turns: dict[str, Any] = {key: [tuple(turn.values()) for turn in state[key]] for key in ("recent", "pending")}
        timeline = schema.Timeline(state["final_until"], state["speaking"], **turns, speaking=state["speaking"])
        names, tracker = _names(state, for_bic), None
        if full and setup.model:
            heard_again = 0 if for_bic else len(audio.for_bic) * setup.settings.timing.step
            old = full["tracker"]
            label, count = old["label"].copy(), old["labels"]["count"]
            if not for_bic and not state["finished"] and heard_again < clock["frames"] - final_frames:
                final_frames, count = clock["frames"], max(count, names.count)
                _settle_pending(timeline, label, names, final_frames, setup)
            is_old = self.identity.fingerprint != setup.model.fingerprint
            memory, window = _window_to_memory(full, label, heard_again, setup, is_old)
            tracker = schema.Tracker(describe_memory(memory), window, count, dict(old["labels"]["orphaned_at"]))
        return schema.Checkpoint(
            self.identity, audio, final_frames, tracker, _handover(state), _bic(bic["tracker"]) if for_bic else None,
            names, None, timeline, state["wants_fallback"], state["finished"],
        )  # fmt: skip


def _rows(ring: Any) -> np.ndarray:
    return np.roll(ring["rows"], -(ring["end"] % len(ring["rows"])), 0)


def _audio(state: Any, setup: Setup, for_bic: bool) -> schema.Audio:
    """BIC's front end is carried whole. The full engine's is made again, from what audio there is."""
    intake, full, listener = state["intake"], state["full"], state["bic"]["listener"]
    detector = listener["detector_state"] if for_bic else full["front_end"]["detector_state"]
    size = intake["block_samples"]
    samples = _rows(detector["audio"]) if "audio" in detector else np.zeros(0, np.float32)
    steps = min(len(samples), intake["delivered"]) // size
    carry = {"framer.lead": state["framer"]["lead"], "cepstra.lead": state["bic"]["cepstra"]["lead"]}
    carry["for_bic"] = np.array(for_bic)
    rings = {f"listener.{key}": ring for key, ring in listener.items() if "rows" in ring}
    for path, ring in (rings | ({"features": full["handover"]["features"]} if full and for_bic else {})).items():
        carry |= {f"{path}.end": np.array(ring["end"]), f"{path}.rows": _rows(ring)}
    held = Array.of(np.concatenate(intake["held"])) if intake["held"] else None
    return schema.Audio(
        intake["rate"], None, held.shape[1] if held else None, 0, intake["received"], intake["delivered"], held,
        None if intake["offset"] is None else Array.of(intake["offset"]), Array.of(intake["covariance"]), b"",
        Array.of(samples[len(samples) - steps * size :].reshape(steps, size)), [for_bic] * steps, intake["received"],
        steps, {path: Array.of(value) for path, value in carry.items()},
    )  # fmt: skip


def _names(state: Any, for_bic: bool) -> schema.Names:
    old: Any = state["full"]["tracker"] if state["full"] else {"labels": {"count": 0}, "names": {}}
    given, since = dict(old["names"].get("given", ())), dict(old["names"].get("since", ()))
    count = max(old["labels"]["count"], state["bic"]["tracker"]["cast"]["count"] if for_bic else 0)
    pending = {turn["speaker"] for turn in state["pending"]}
    count = max([count, *(n + 1 for n in range(count, count + 3) if given.get(n, anonymous(n)) in pending)])
    require(count < schema.MOST_LABELS, "it has too many labels")
    # Without named voices, it did not note which labels had gone out.
    unnamed = old["names"].get("went_out_unnamed") or ([] if given else list(range(count)))
    return schema.Names(count, {}, {label: (name, since[label]) for label, name in given.items()}, unnamed, {})


def _settle_pending(timeline: schema.Timeline, label: np.ndarray, names: schema.Names, now: int, setup: Setup) -> None:
    """With no audio to hear it again from, the pending guess becomes final, and labels its part of the window."""
    timing, until = setup.settings.timing, now / FRAME_RATE
    numbers = {names.recognised.get(n, [anonymous(n)])[0]: n for n in range(names.count)}
    first = now + timing.step - label.shape[1] * timing.segment
    was_speaking = set(timeline.unstopped)
    for start, end, speaker, _ in timeline.pending:
        cells = (round(time * FRAME_RATE) - first for time in (start, end - 1 / FRAME_RATE))
        label[:, next(cells) // timing.segment : next(cells) // timing.segment + 1] = numbers[speaker]
        if start == timeline.final_until and speaker in was_speaking:
            was_speaking.remove(speaker)
        else:
            timeline.events.append(("start", speaker, start))
        if end < until:
            timeline.events.append(("stop", speaker, end))
    timeline.events += [("stop", speaker, timeline.final_until) for speaker in was_speaking]
    timeline.events.sort(key=lambda event: (event[2], event[0] == "start"))
    timeline.unstopped = timeline.speaking = [speaker for _, end, speaker, _ in timeline.pending if end >= until]
    timeline.recent += timeline.pending
    timeline.final, timeline.pending, timeline.final_until = timeline.pending, [], until


def _memory(old: Any) -> Memory:
    columns = {key: old[key].copy() for key in ("weight", "moment", "seconds", "speaker", "label")}
    return Memory(**columns, local=np.full(len(old["label"]), -1), end=np.zeros(len(old["label"]), int))


def _window_to_memory(
    full: Any, label: np.ndarray, heard_again: int, setup: Setup, is_old: bool
) -> tuple[Memory, list[schema.Cell]]:
    """The memory with the window's segments before the last `heard_again` frames, and the cells of those."""
    model, timing = setup.model, setup.settings.timing
    assert model
    memory, speaker = _memory(full["tracker"]["memory"]), full["tracker"]["speaker"].copy()
    require(speaker.size <= schema.MOST_ITEMS and len(memory) <= schema.MOST_PIECES, "it remembers too much")
    if is_old:
        memory = replace(memory, moment=_mapped(memory.moment))
    # The tables have moved on for the next step, and the rings have not.
    frames, stride = speaker.shape[1] * timing.segment - timing.step, OLD_STRIDE if is_old else model.stride
    votes, outputs = (
        _rows(full["front_end"]["votes"])[-frames:],
        _rows(full["front_end"]["outputs"])[-frames // stride :],
    )
    alone = np.maximum((votes[:, :3] - votes[:, [OVERLAP]]) / np.maximum(votes[:, [WEIGHT]], 1e-6), 1e-3)
    weights = alone.T.reshape(3, -1, timing.segment // stride, stride).mean(3)
    outputs = outputs.reshape(-1, timing.segment // stride, outputs.shape[1])
    older = max(0, frames - heard_again) // timing.segment
    cells = np.argwhere(speaker[:, :older] >= 0).tolist()
    for local, who, called in sorted({(row, speaker.item(row, at), label.item(row, at)) for row, at in cells}):
        own = np.flatnonzero((speaker[local, :older] == who) & (label[local, :older] == called))
        for piece in map(list, batched(own, PIECE_SEGMENTS, strict=False)):
            shares = weights[local, piece].ravel()
            seconds = np.array([shares.sum() * stride / FRAME_RATE], float)
            weight, moment = _evidence(np.concatenate(outputs[piece]), shares, seconds, model, is_old)
            memory.add(weight[0], moment[0], seconds[0], who, called)
    memory.shrink_to(setup.settings.memory, model.likelihood.points)
    speaker[:, :older] = label[:, :older] = -1
    return memory, describe_window(speaker, label, speaker >= 0)


def _evidence(
    outputs: np.ndarray, shares: np.ndarray, seconds: np.ndarray, model: SpeakerModel, is_old: bool
) -> Evidence:
    if not is_old:
        return model.observe(model.statistics(outputs[None], shares[None]), np.ones((1, 1)), seconds)
    mean, square = (np.average(outputs**power, 0, shares) for power in (1, 2))
    pooled = np.concatenate([mean, np.sqrt(np.maximum(square - mean**2, OLD_VARIANCE_FLOOR)), [1]])
    network: Any = model.likelihood
    return network.observe(_mapped(pooled[None] @ np.load(OLD_HEAD)), seconds, seconds)


def _mapped(moments: np.ndarray) -> np.ndarray:
    """Their directions are mapped, and their lengths kept."""
    mapped = moments @ np.load(OLD_TO_NEW)
    lengths = np.linalg.norm(moments, axis=1) / (np.linalg.norm(mapped, axis=1) + 1e-20)
    return (mapped * lengths[:, None]).astype(np.float32)


def _triangles(moments: np.ndarray) -> np.ndarray:
    """BIC's sums held the whole of each symmetric matrix."""
    size = math.isqrt(moments.shape[1])
    require(size <= 60, "it has too many cepstra")
    rows, columns = np.triu_indices(size)
    return moments[:, np.concatenate([np.arange(size), size + rows * size + columns])]


def _handover(state: Any) -> schema.Handover:
    if not state["full"]:
        nobody = _triangles(state["bic"]["tracker"]["cast"]["factors"][:0])
        return schema.Handover([], Array.of(nobody), [], Array.of(np.zeros((0, 80), np.float32)))
    old = state["full"]["handover"]
    speakers, moments = list(zip(old["labels"], old["counts"], strict=True)), Array.of(_triangles(old["moments"]))
    return schema.Handover(speakers, moments, old["kept_labels"].tolist(), Array.of(old["kept_features"]))


def _bic(old: Any) -> schema.Bic:
    speakers, cutter = old["cast"], old["cutter"]
    memory = describe_memory(_memory(speakers["memory"] | {"moment": _triangles(speakers["memory"]["moment"])}))
    cutter = schema.Cutter(**cutter | {"frames": cutter["frames"].tolist(), "rows": Array.of(cutter["rows"])})
    return schema.Bic(memory, speakers["count"], dict(speakers["ghosts"]), old["belief"].tolist(), cutter)
