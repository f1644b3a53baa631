"""Putting speakers on the words and segments of a transcript."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence

from streamdiar.transcripts.segments import (
    SENTENCE_ENDS,
    Item,
    Span,
    own_span,
    spans_of,
    spelling,
    split_by_speaker,
    word_spans,
    words_of,
)
from streamdiar.turns import Turn, stretches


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

    def speech_in(self, span: Span) -> float:
        """The seconds of a span in which anyone speaks."""
        start, end = span
        near = self._stretches[bisect_right(self._ends, start) : bisect_left(self._starts, end)]
        return sum(min(stretch.end, end) - max(stretch.start, start) for stretch in near)


def label_segments(segments: Sequence[Item], index: SpeakerIndex) -> list[Item]:
    """New segments, split where their words change speaker."""
    labelled = []
    for segment, span in zip(segments, spans_of(segments), strict=True):
        main = index.speaker(span)
        if words := words_of(segment):
            labelled += split_by_speaker(segment | {"words": _label_words(words, index, span, main)})
        else:
            labelled.append(segment | {"speaker": main})
    return labelled


def _label_words(words: Sequence[Item], index: SpeakerIndex, whole: Span, likely: str | None) -> list[Item]:
    labelled, in_sentence = [], None
    for word, span in zip(words, word_spans(words, whole), strict=True):
        # Whisper stretches a sentence's last word over the pause after it, and into the next person's turn.
        is_last = spelling(word).endswith(SENTENCE_ENDS)
        speaker = index.speaker(span, likely, in_sentence if is_last and own_span(word) else None)
        labelled.append(word | {"speaker": speaker})
        in_sentence = None if is_last else speaker
    return labelled
