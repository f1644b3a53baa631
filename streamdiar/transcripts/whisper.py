"""Whisper, by way of faster-whisper. It hears only the speech that diarization found, some minutes at a time."""

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np

from streamdiar.clock import SAMPLE_RATE
from streamdiar.errors import StreamdiarError
from streamdiar.networks.hub import root_cause
from streamdiar.transcripts.attribution import SpeakerIndex
from streamdiar.transcripts.segments import Item
from streamdiar.turns import Turn, join_turns

type Span = tuple[int, int]  # of samples

MARGIN_SECONDS = 0.5  # kept on each side of speech, for the soft edges of words
LONGEST_PAUSE_SECONDS = 2.0  # that is kept whole: a quiet word that diarization missed is most often in a short one
PIECE_SECONDS = 300  # faster-whisper makes the features of all that it is given at once
LANGUAGE_WINDOWS = 3  # the first may be a jingle, or a greeting in another language
PEAK = 0.9


@dataclass
class Piece:
    """Spans of a recording, joined end to end."""

    spans: list[Span] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)  # where each begins in the piece
    length: int = 0

    def add(self, start: int, end: int) -> None:
        if self.spans and start <= self.spans[-1][1] + 1:  # they touch, but for rounding
            start = self.spans[-1][1]
            self.spans[-1] = self.spans[-1][0], end
        else:
            self.spans.append((start, end))
            self.offsets.append(self.length)
        self.length += end - start

    def in_recording(self, start: float, end: float) -> tuple[float, float]:
        """The times of a word. One that is stretched over a join belongs to the span that has its middle."""
        number = max(0, bisect_right(self.offsets, (start + end) / 2 * SAMPLE_RATE) - 1)
        first, last = (sample / SAMPLE_RATE for sample in self.spans[number])
        shift = first - self.offsets[number] / SAMPLE_RATE
        return round(min(max(start + shift, first), last), 3), round(min(max(end + shift, first), last), 3)


class Whisper:
    """A model, which is loaded once for any number of recordings."""

    def __init__(self, name: str, language: str | None, threads: int | None, tell: Callable[[str], None]) -> None:
        self._model, self._language = _load(name, threads or os.process_cpu_count() or 1, tell), language
        if language is not None and language not in (known := self._model.supported_languages):
            raise StreamdiarError(
                f"Whisper {name} has no language {language!r}: give a code such as {', '.join(known[:4])}"
            )

    def recognise(
        self, blocks: Iterable[np.ndarray], turns: Iterable[Turn], advance: Callable[[float], None]
    ) -> tuple[list[Item], str | None]:
        """The segments and the language of 16 kHz audio. `advance` is told the time that has been reached."""
        segments: list[Item] = []
        language, index = self._language, SpeakerIndex(turns)
        for piece, samples in _cut(blocks, plan(turns)):
            heard, info = self._model.transcribe(
                samples * (PEAK / (np.abs(samples).max() or 1)),
                language=language,
                language_detection_segments=LANGUAGE_WINDOWS,
                word_timestamps=True,
                condition_on_previous_text=False,  # or one mistake can be repeated for minutes
            )
            language = info.language
            for segment in heard:
                words = [_word(word, piece) for word in segment.words or []]
                if _is_spoken(words, index):
                    start, end = words[0]["start"], words[-1]["end"]
                    segments.append({"start": start, "end": end, "text": segment.text, "words": words})
                    advance(end)
        return segments, language


def plan(turns: Iterable[Turn]) -> list[Piece]:
    """A piece ends in the first pause after it is full, or at twice that length if there is none."""
    full, pieces = PIECE_SECONDS * SAMPLE_RATE, [Piece()]
    for start, end in _phrases(turns):
        while start < end:
            if pieces[-1].length >= full:
                pieces.append(Piece())
            cut = min(end, start + 2 * full - pieces[-1].length)
            pieces[-1].add(start, cut)
            start = cut
    return [piece for piece in pieces if piece.length]


def _phrases(turns: Iterable[Turn]) -> Iterator[Span]:
    """Each run of speech, with half of a short pause on either side, or a margin of a long one."""

    def share(pause: float) -> float:
        return pause / 2 if pause <= LONGEST_PAUSE_SECONDS else MARGIN_SECONDS

    runs = join_turns(Turn(turn.start, turn.end, "") for turn in turns)
    pauses = [inf, *(later.start - run.end for run, later in pairwise(runs)), inf]
    for run, (before, after) in zip(runs, pairwise(pauses), strict=False):
        yield max(0, round((run.start - share(before)) * SAMPLE_RATE)), round((run.end + share(after)) * SAMPLE_RATE)


def _cut(blocks: Iterable[np.ndarray], pieces: list[Piece]) -> Iterator[tuple[Piece, np.ndarray]]:
    """Each piece with its samples. Only one is held at a time."""
    blocks, block, position = iter(blocks), np.zeros(0), 0  # `position` is where `block` begins
    for piece in pieces:
        samples = np.zeros(piece.length, np.float32)
        for (start, end), offset in zip(piece.spans, piece.offsets, strict=True):
            while True:
                part = block[max(0, start - position) : max(0, end - position)]
                at = offset + max(0, position - start)
                samples[at : at + len(part)] = part
                if position + len(block) >= end or (following := next(blocks, None)) is None:
                    break
                block, position = following, position + len(block)
        yield piece, samples


def _word(word: Any, piece: Piece) -> Item:
    start, end = piece.in_recording(float(word.start), float(word.end))
    return {"word": word.word, "start": start, "end": end, "probability": round(float(word.probability), 3)}


def _is_spoken(words: list[Item], index: SpeakerIndex) -> bool:
    """Whisper writes notes for music, and thanks its audience in a pause."""
    return any(any(map(str.isalnum, word["word"])) and index.speech_in((word["start"], word["end"])) for word in words)


def _load(name: str, threads: int, tell: Callable[[str], None]) -> Any:
    try:
        from faster_whisper import WhisperModel, available_models
    except ImportError as error:
        raise StreamdiarError("transcribing needs faster-whisper: pip install 'streamdiar[transcribe]'") from error
    is_folder, is_public = os.path.isdir(name), name in available_models()
    if not (is_folder or is_public or re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)):
        raise StreamdiarError(f"{name} is no folder, and no Whisper model such as tiny, base, small, medium or turbo")
    # A public model needs no token, and one that has expired would be refused.
    options = {"compute_type": "int8", "cpu_threads": threads, "use_auth_token": False if is_public else None}
    try:
        if not is_folder:
            with suppress(Exception):  # it has not been downloaded yet, or not all of it
                return WhisperModel(name, "cpu", local_files_only=True, **options)
            tell(f"downloading Whisper {name}, once")
        return WhisperModel(name, "cpu", **options)
    except Exception as error:  # those of the hub's client, its HTTP library, CTranslate2 and the tokenizer
        advice = "Give a folder that CTranslate2 converted" if is_folder else "Try again, or give --whisper a folder"
        raise StreamdiarError(f"could not load Whisper {name} ({root_cause(error)}). {advice}") from error
