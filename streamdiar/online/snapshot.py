"""From a stream's parts to the checkpoint's schema, and back. Loading checks what one field cannot say alone."""

from dataclasses import astuple
from typing import Any

import numpy as np
from msgspec import structs

from streamdiar.audio.intake import LARGEST_SAMPLE, MOST_CHANNELS, Intake
from streamdiar.audio.raw import HEADER_BYTES
from streamdiar.bic import criterion
from streamdiar.bic.changes import Cutter
from streamdiar.bic.live import BicTracker
from streamdiar.bic.speakers import PIECES, BicSpeakers
from streamdiar.clock import FRAME_SAMPLES
from streamdiar.frontend.features import BANDS
from streamdiar.inference.evidence import Evidence
from streamdiar.online import schema
from streamdiar.online.fallback import Handover
from streamdiar.online.labels import Labels
from streamdiar.online.names import Names
from streamdiar.online.schema import Array, require
from streamdiar.online.stream import Replay, Stream
from streamdiar.online.timeline import Timeline
from streamdiar.online.tracker import Tracker
from streamdiar.speakers.memory import Memory
from streamdiar.speakers.voices import NamedVoices
from streamdiar.turns import Alias, Event, Turn

LARGEST_CEPSTRUM = 1e4  # far past any sound's, and small enough that rounding leaves a covariance positive
MOST_CARRIED_BYTES = 4 << 20


def describe(stream: Stream, identity: schema.Identity, *, audio: bool) -> schema.Checkpoint:
    engine, names, timeline, voices = stream.engine, stream.names, stream.timeline, stream.own_voices
    handover, recognised = engine.handover, names.recognised
    records: dict[str, Any] = {key: list(map(astuple, vars(timeline)[key])) for key in _RECORDS}
    return schema.Checkpoint(
        identity,
        _describe_audio(stream, audio),
        engine.at_work.final_frames,
        _describe_tracker(engine.tracker, stream.sounding()) if engine.tracker else None,
        schema.Handover(
            list(zip(handover.labels, handover.counts, strict=True)),
            Array.of(handover.moments),
            handover.kept_labels.tolist(),
            Array.of(handover.kept_features),
        ),
        _describe_bic(engine.bic) if engine.bic else None,
        schema.Names(
            names.count,
            names.given,
            {label: (name, names.since[label]) for label, name in recognised.items()},
            sorted(names.went_out_unnamed),
            names.heirs,
        ),
        _describe_voices(voices) if voices else None,
        schema.Timeline(**vars(timeline) | records),
        engine.wants_fallback,
        stream.finished,
    )


def load(saved: schema.Checkpoint, stream: Stream) -> None:
    """Bring a new stream to where the saved one stood, as far as the audio that it holds allows."""
    engine, model, timing = stream.engine, stream.setup.model, stream.setup.settings.timing
    blocks, frames = _load_audio(saved.audio, stream, finished=saved.finished)
    require(-timing.step <= frames - saved.final_frames <= timing.step + timing.ahead, "its clocks disagree")
    require(bool(saved.tracker) == bool(model) and (saved.tracker or saved.bic), "it has the wrong engine")
    if saved.tracker and engine.tracker:
        stream.replay.sounding = _load_tracker(saved.tracker, engine.tracker, stream.setup.settings.memory)
    engine.handover = _load_handover(saved.handover, stream.hearing.cepstra.size)
    engine.bic, engine.wants_fallback = _load_bic(saved.bic, stream) if saved.bic else None, saved.wants_fallback
    for tracker in (engine.tracker, engine.bic):
        if tracker:
            tracker.frames, tracker.final_frames = frames, saved.final_frames
    if saved.voices and model:
        called, weights = zip(*saved.voices.voices, strict=True)
        moments = saved.voices.moments.read(float, (len(called), model.evidence_size))
        stream.set_own_voices(NamedVoices(called, Evidence(np.array(weights), moments)))
    names, timeline = saved.names, structs.asdict(saved.timeline)
    recognised = {label: name for label, (name, _) in names.recognised.items()}
    since = {label: frame for label, (_, frame) in names.recognised.items()}
    stream.names = Names(names.count, names.given, recognised, since, set(names.went_out_unnamed), names.heirs)
    records: dict[str, Any] = {key: [kind(*values) for values in timeline[key]] for key, kind in _RECORDS.items()}
    stream.timeline, stream.finished = Timeline(**timeline | records), saved.finished
    clock = (saved.audio.until + saved.audio.skipped) / saved.audio.rate
    require(saved.timeline.final_until <= clock, "it has labels for unheard audio")
    turns = *saved.timeline.recent, *saved.timeline.pending, *saved.timeline.final
    require(all(start < end for start, end, _, _ in turns), "it has a turn that ends before it starts")
    for block in (None, *blocks):
        stream.hear_again(block)


_RECORDS = {"recent": Turn, "pending": Turn, "final": Turn, "aliases": Alias, "events": Event}


def rewind(stream: Stream, *, audio: bool) -> tuple[Intake, int]:
    """The input at the point from which a checkpoint goes on, and how many of the tape's steps lie before that."""
    takes = stream.tape.takes
    if audio or stream.finished:
        return stream.intake, len(takes)
    return next(((take.intake, at) for at, take in enumerate(takes) if take.intake), (stream.before_step, len(takes)))


def _describe_voices(voices: NamedVoices) -> schema.Voices:
    weights, moments = voices.totals
    return schema.Voices(list(zip(voices.names, weights.tolist(), strict=True)), Array.of(moments))


def _describe_audio(stream: Stream, audio: bool) -> schema.Audio:
    (intake, held), takes, (carry_after, carry) = rewind(stream, audio=audio), stream.tape.takes, stream.tape.carries[0]
    return schema.Audio(
        intake.rate,
        stream.decoder.encoding,
        int(stream.decoder.channels),
        stream.intake.skipped,
        intake.received,
        intake.delivered,
        Array.of(np.concatenate(intake.held)) if intake.held else None,
        None if intake.offset is None else Array.of(intake.offset),
        Array.of(intake.covariance),
        stream.decoder.held if audio else b"",
        Array.of(np.array([take.block for take in takes[:held]], np.float32).reshape(held, intake.block_samples)),
        [take.for_bic for take in takes],
        stream.intake.received,
        carry_after,
        {path: Array.of(value) for path, value in carry.items()},
    )


def _load_audio(saved: schema.Audio, stream: Stream, *, finished: bool) -> tuple[np.ndarray, int]:
    """The blocks that it holds, and the frames heard once the replay is over."""
    intake, tape, steps = stream.intake, stream.tape, len(saved.for_bic)
    intake.received, intake.delivered, intake.skipped = saved.received, saved.delivered, saved.skipped
    if saved.held:
        intake.held = [saved.held.read(np.float32, (max(0, intake.received - intake.held_from), None))]
        require(np.abs(intake.held[0]).max(initial=0) <= LARGEST_SAMPLE, "it holds an impossible sample")
    channels = intake.channels or 1
    require(intake.channels != 0 and channels <= MOST_CHANNELS and (saved.held or not saved.received), "it lacks audio")
    intake.offset = saved.offset.read(np.float32, (channels,)) if saved.offset else None
    intake.covariance = saved.covariance.read(float, (1, 1) if saved.covariance.shape == (1, 1) else (channels,) * 2)
    stream.before_step, stream.replay = intake.copy(), Replay(list(saved.for_bic), saved.until)
    stream.decoder.held = saved.cut_sample
    stream.decoder.start = bytes(HEADER_BYTES) if saved.received else saved.cut_sample

    require(saved.carry_after <= steps <= 3 * (tape.warm_up + tape.span), "it has too much audio to hear again")
    blocks = saved.blocks.read(np.float32, (min([steps, *saved.blocks.shape[:1]]), intake.block_samples))
    last = intake.copy()
    last.received, last.delivered = saved.until, saved.delivered + (steps - len(blocks)) * intake.block_samples
    is_between_steps = all(point.wanted > 0 and point.held_from <= point.received for point in (intake, last))
    has_heard_all = steps == len(blocks) or last.heard_until <= saved.until
    is_over = finished and steps == len(blocks) and saved.received == saved.until
    require(is_over if finished else is_between_steps and has_heard_all, "its clocks disagree")
    require(sum(array.size for array in saved.carry.values()) <= MOST_CARRIED_BYTES, "it is too large")
    tape.carries = [(saved.carry_after, {path: array.read() for path, array in saved.carry.items()})]
    return blocks, last.delivered // FRAME_SAMPLES


def describe_memory(memory: Memory) -> schema.Memory:
    columns = memory.weight, memory.seconds, memory.speaker, memory.label, memory.local, memory.end
    pieces = [schema.Piece(*values) for values in zip(*(column.tolist() for column in columns), strict=True)]
    return schema.Memory(pieces, Array.of(memory.moment))


def _load_memory(saved: schema.Memory, empty: Memory, most: int) -> Memory:
    require(len(saved.pieces) <= most, "it remembers too much")
    weight, seconds, *numbers = np.array([structs.astuple(piece) for piece in saved.pieces]).reshape(-1, 6).T.copy()
    moment = saved.moments.read(empty.moment.dtype.type, (len(weight), empty.moment.shape[1]))
    return Memory(weight, moment, seconds, *(column.astype(int) for column in numbers))


def describe_window(speaker: np.ndarray, label: np.ndarray, sounding: np.ndarray) -> list[schema.Cell]:
    return [
        schema.Cell(row, label.shape[1] - at, speaker.item(row, at), label.item(row, at), sounding.item(row, at))
        for row, at in np.argwhere(sounding | (speaker >= 0) | (label >= 0)).tolist()
    ]


def _describe_tracker(tracker: Tracker, sounding: np.ndarray) -> schema.Tracker:
    window, labels = describe_window(tracker.speaker, tracker.label, sounding), tracker.labels
    return schema.Tracker(
        describe_memory(tracker.memory), window, labels.count, labels.orphaned_at, tuple(tracker.scatter.tolist())
    )


def _load_tracker(saved: schema.Tracker, tracker: Tracker, most_pieces: int) -> np.ndarray:
    """Returns where the window sounded."""
    tracker.memory = _load_memory(saved.memory, tracker.memory, most_pieces)
    require(tracker.memory.speaker.max(initial=0) < 2 * schema.MOST_PIECES, "it has an impossible speaker")
    tracker.labels, tracker.scatter = Labels(saved.labels, saved.orphaned_at), np.array(saved.scatter, float)
    sounding = np.zeros(tracker.label.shape, bool)
    for cell in saved.window:
        if 0 < cell.age <= tracker.label.shape[1]:
            place = cell.local, -cell.age
            tracker.speaker[place], tracker.label[place], sounding[place] = cell.speaker, cell.label, cell.sounds
    return sounding


def _describe_bic(bic: BicTracker) -> schema.Bic:
    cutter, speakers = bic.cutter, bic.speakers
    arrays = {"frames": cutter.frames.tolist(), "rows": Array.of(cutter.rows)}
    memory = describe_memory(speakers.memory)
    return schema.Bic(
        memory, speakers.count, speakers.ghosts, bic.belief.tolist(), schema.Cutter(**vars(cutter) | arrays)
    )


def _load_bic(saved: schema.Bic, stream: Stream) -> BicTracker:
    size, frames = stream.hearing.cepstra.size, np.array(saved.cutter.frames, int)
    rows = saved.cutter.rows.read(np.float32, (len(frames), size))
    values: dict[str, Any] = structs.asdict(saved.cutter) | {"frames": frames, "rows": rows}
    cutter, fresh = Cutter(**values), Cutter.empty(size, stream.setup.settings)
    is_within = max(cutter.start, cutter.peak, cutter.middle - fresh.middle) <= len(frames)
    require(is_within and cutter.middle >= fresh.middle, "it has an impossible position")
    require(np.abs(rows).max(initial=0) <= LARGEST_CEPSTRUM, "it has an impossible cepstrum")
    speakers = BicSpeakers.empty(criterion.moment_size(size))
    speakers.memory = _load_memory(saved.memory, speakers.memory, PIECES)
    speakers.count, speakers.ghosts = saved.labels, saved.ghosts
    require(all(label < saved.labels for label in (*speakers.memory.speaker, *saved.ghosts)), "it has an unknown label")
    if len(speakers.memory):
        _require_gaussians(speakers.memory.evidence)
        speakers.fit()
    return BicTracker(cutter, speakers, np.array(saved.belief))


def _load_handover(saved: schema.Handover, size: int) -> Handover:
    labels, counts = [label for label, _ in saved.speakers], [count for _, count in saved.speakers]
    moments = saved.moments.read(float, (len(labels), criterion.moment_size(size)))
    _require_gaussians(Evidence(np.array(counts), moments))
    features = saved.kept_features.read(np.float32, (len(saved.kept_labels), BANDS))
    return Handover(labels, counts, moments, features, np.array(saved.kept_labels, int))


def _require_gaussians(sums: Evidence) -> None:
    """Sums that no frames could give would stop BIC only when it next compares that speaker."""
    is_possible = (sums.weight > 0).all() and (np.abs(sums.moment) <= LARGEST_CEPSTRUM**2 * sums.weight[:, None]).all()
    require(is_possible, "it has an impossible sum")
    variances = np.linalg.eigvalsh(criterion.gaussians(sums)[1])
    require((variances > criterion.VARIANCE_FLOOR / 2).all(), "it has a negative variance")
