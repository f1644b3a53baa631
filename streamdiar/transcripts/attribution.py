"""Putting speakers on the words and segments of a transcript."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from numbers import Real
from typing import Any

from streamdiar.turns import Turn, stretches

type Item = dict[str, Any]  # a word or a segment
type Span = tuple[float, float]
SENTENCE_ENDS = (".", "?", "!", "。", "？", "！")
PER_TOKEN_FIELDS = ("tokens", "chars")  # copied to every piece of a segment, they would repeat its content


class SpeakerIndex:
    """Says who spoke at a time, at a cost that does not grow with the recording's length."""

    def __init__(self, turns: Iterable[Turn]) -> None:
        self._stretches = stretches(turns)
        self._starts = [stretch.start for stretch in self._stretches]
        self._ends = [stretch.end for stretch in self._stretches]

    def speaker(self, span: Span, likely: str | None = None, finishing: str | None = None) -> str | None:
        """Who spoke most in a span, or else nearest to it. A tie goes to `likely`, or to whoever cut in.

        `finishing` gets it if they speak in it at all.
        """
        if not self._stretches:
            return None
        start, end = span
        first, after = bisect_right(self._ends, start), bisect_left(self._starts, end)
        near = self._stretches[first:after]
        if not near:
            beside = self._stretches[max(0, first - 1) : first + 1]
            near = [min(reversed(beside), key=lambda stretch: max(stretch.start - end, start - stretch.end))]
        seconds: dict[str, float] = defaultdict(float)
        for stretch in near:
            for speaker in reversed(stretch.speakers):
                seconds[speaker] += min(stretch.end, end) - max(stretch.start, start)
        if finishing and seconds.get(finishing, 0) > 0:
            return finishing
        return max(seconds, key=lambda speaker: (round(seconds[speaker], 6), speaker == likely))


def label_segments(segments: Sequence[Item], index: SpeakerIndex) -> list[Item]:
    """New segments, split where their words change speaker."""
    labelled = []
    for segment, span in zip(segments, spans_of(segments), strict=True):
        main = index.speaker(span)
        if not segment.get("words"):
            labelled.append(segment | {"speaker": main})
            continue
        words = label_words(segment["words"], index, span, main)
        runs = [list(run) for _, run in groupby(words, lambda word: word["speaker"])]
        labelled += _split(segment, runs) if len(runs) > 1 else [segment | _spoken(words)]
    return labelled


def label_words(words: Sequence[Item], index: SpeakerIndex, whole: Span, likely: str | None = None) -> list[Item]:
    labelled, in_sentence = [], None
    for word, span in zip(words, _filled([own_span(word) for word in words], whole), strict=True):
        # Whisper stretches a sentence's last word over the pause after it, and into the next person's turn.
        is_last = word_of(word).endswith(SENTENCE_ENDS)
        speaker = index.speaker(span, likely, in_sentence if is_last and own_span(word) else None)
        labelled.append(word | {"speaker": speaker})
        in_sentence = None if is_last else speaker
    return labelled


def spans_of(segments: Sequence[Item]) -> list[Span]:
    """Each segment's own times, or its words', or its nearest neighbour's."""
    return _filled([own_span(segment) or _hull(segment.get("words") or []) for segment in segments], (0, 0))


def own_span(item: Item) -> Span | None:
    """WhisperX leaves out the times of numbers that it cannot align, or makes them NaN."""
    times = [float(t) for t in (item.get("start"), item.get("end")) if isinstance(t, Real) and not math.isnan(t)]
    return (max(0, min(times)), max(0, *times)) if times else None


def text_of(segment: Item) -> str:
    if segment.get("text") is not None:
        return segment["text"]
    words = [word_of(word) for word in segment.get("words") or []]
    # Whisper's words carry their spaces, and WhisperX's do not.
    return ("" if any(word.startswith(" ") for word in words) else " ").join(words)


def word_of(word: Item) -> str:
    return word.get("word") or word.get("text") or ""


def _filled(spans: list[Span | None], otherwise: Span) -> list[Span]:
    """One that is missing becomes that of the nearest in the list, or of the earlier of two."""
    known = [(position, span) for position, span in enumerate(spans) if span]
    if not known:
        return [otherwise] * len(spans)

    def nearest(position: int) -> Span:
        after = bisect_left(known, position, key=lambda entry: entry[0])
        return min(known[max(0, after - 1) : after + 1], key=lambda entry: abs(entry[0] - position))[1]

    return [span or nearest(position) for position, span in enumerate(spans)]


def _hull(words: Iterable[Item]) -> Span | None:
    spans = [span for span in map(own_span, words) if span]
    return (min(start for start, _ in spans), max(end for _, end in spans)) if spans else None


def _spoken(words: list[Item]) -> Item:
    return {"words": words, "speaker": words[0]["speaker"]}


def _split(segment: Item, runs: list[list[Item]]) -> list[Item]:
    pieces, whole = [], own_span(segment)
    end = whole[0] if whole else 0.0
    for number, (run, text) in enumerate(zip(runs, _cut_text(text_of(segment), runs), strict=True)):
        start, end = _hull(run) or (end, end)
        start = min(start, whole[0]) if whole and number == 0 else start
        end = max(end, whole[1]) if whole and number == len(runs) - 1 else end
        emptied: Item = {name: [] for name in PER_TOKEN_FIELDS if number and segment.get(name)}
        pieces.append(segment | emptied | {"start": start, "end": end, "text": text} | _spoken(run))
    return pieces


def _cut_text(text: str, runs: list[list[Item]]) -> list[str]:
    """The segment's own text, with its spacing and punctuation, if its words can be found in it."""
    cuts, position = [], 0
    for run in runs:
        for number, word in enumerate(run):
            spelling = word_of(word).strip()
            found = text.find(spelling, position)
            if found < 0:
                return [text_of({"words": run}) for run in runs]
            if number == 0:  # cut before the last space, so that an opening quotation mark stays with its word
                space = text.rfind(" ", position, found)
                cuts.append(space if space >= 0 else found)
            position = found + len(spelling)
    return [text[start:end] for start, end in zip([0, *cuts[1:]], [*cuts[1:], len(text)], strict=True)]
