"""The one model of a transcript, which is Whisper's: segments of `start`, `end`, `text` and perhaps `words`.

They are plain dictionaries, so that they keep whatever else a recogniser put in them.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import Any

type Item = dict[str, Any]  # a word or a segment
type Span = tuple[float, float]

SENTENCE_ENDS = (".", "?", "!", "。", "？", "！")
PER_TOKEN_FIELDS = ("tokens", "chars")  # copied to every piece of a segment, they would repeat its content
LONGEST_SENTENCE_SECONDS = 10
SENTENCE_PAUSE_SECONDS = 1.0
MOST_SKIPPED_CHARACTERS = 80  # between two words in their text; it also keeps the search linear


def own_span(item: Item) -> Span | None:
    """WhisperX leaves out the times of numbers that it cannot align, or makes them NaN."""
    times = [float(t) for t in (item.get("start"), item.get("end")) if t is not None and not math.isnan(t)]
    return (max(0.0, min(times)), max(0.0, *times)) if times else None


def spans_of(segments: Sequence[Item]) -> list[Span]:
    """Each segment's own times, or its words', or its nearest neighbour's."""
    return _filled([own_span(segment) or _hull(words_of(segment)) for segment in segments], (0.0, 0.0))


def word_spans(words: Sequence[Item], whole: Span) -> list[Span]:
    return _filled([own_span(word) for word in words], whole)


def words_of(segment: Item) -> list[Item]:
    return segment.get("words") or []


def spelling(word: Item) -> str:
    return word.get("word") or word.get("text") or ""


def text_of(segment: Item) -> str:
    if segment.get("text") is not None:
        return segment["text"]
    words = list(map(spelling, words_of(segment)))
    # Whisper's words carry their spaces, and WhisperX's do not.
    return ("" if any(word.startswith(" ") for word in words) else " ").join(words)


def speaker_of(item: Item) -> str | None:
    """Some recognisers number theirs."""
    speaker = item.get("speaker")
    return str(speaker) if isinstance(speaker, str | int) and str(speaker).strip() else None


def word_starts(text: str, words: Iterable[Item]) -> list[int | None]:
    """Where each word's share of a text begins, with the space and any opening quotation mark before it."""
    folded, position, reach = _folded(text), 0, 0
    starts: list[int | None] = []
    for word in words:
        wanted = _folded(spelling(word).strip())
        reach = min(reach, 4 * MOST_SKIPPED_CHARACTERS) + len(wanted) + 1  # grows while words are not found
        found = folded.find(wanted, position, position + reach + MOST_SKIPPED_CHARACTERS)
        if found < 0:
            starts.append(None)
            continue
        space = text.rfind(" ", position, found)
        starts.append(space if space >= 0 else found if position else 0)
        position, reach = found + len(wanted), 0
    return starts


def punctuated(words: Sequence[Item], text: str) -> list[Item]:
    """Bare words with the spaces, capitals and punctuation that they have in a text."""
    shares = pairwise([*word_starts(text, words), len(text)])
    return [
        word | {"word": f" {spelling(word).strip()}" if first is None or last is None else text[first:last]}
        for word, (first, last) in zip(words, shares, strict=True)
    ]


def sentences(words: Sequence[Item]) -> list[Item]:
    """Segments for words that came with none."""
    groups: list[list[Item]] = []
    began = ended = 0.0
    for word, (start, end) in zip(words, word_spans(words, (0.0, 0.0)), strict=True):
        is_far = not began <= start <= min(began + LONGEST_SENTENCE_SECONDS, ended + SENTENCE_PAUSE_SECONDS)
        if not groups or is_far or spelling(groups[-1][-1]).endswith(SENTENCE_ENDS):
            groups.append([])
            began = start
        groups[-1].append(word)
        ended = end
    return with_times([{"text": text_of({"words": group}), "words": group} for group in groups])


def with_times(segments: Sequence[Item]) -> list[Item]:
    spans = spans_of(segments)
    return [{"start": start, "end": end} | segment for segment, (start, end) in zip(segments, spans, strict=True)]


def split_by_speaker(segment: Item) -> list[Item]:
    """A piece for each run of its words that have one speaker."""
    runs = [list(run) for _, run in groupby(words_of(segment), lambda word: word.get("speaker"))]
    if len(runs) == 1:
        return [segment | {"speaker": runs[0][0].get("speaker")}]
    pieces, whole = [], own_span(segment)
    end = whole[0] if whole else 0.0
    for number, (run, text) in enumerate(zip(runs, _cut_text(segment, runs), strict=True)):
        start, end = _hull(run) or (end, end)
        start = min(start, whole[0]) if whole and number == 0 else start
        end = max(end, whole[1]) if whole and number == len(runs) - 1 else end
        emptied: Item = {name: [] for name in PER_TOKEN_FIELDS if number and segment.get(name)}
        own = {"start": start, "end": end, "text": text, "words": run, "speaker": run[0].get("speaker")}
        pieces.append(segment | emptied | own)
    return pieces


def _cut_text(segment: Item, runs: list[list[Item]]) -> list[str]:
    """The segment's own text, with its spacing and punctuation, if each run can be found in it."""
    text = text_of(segment)
    starts = iter(word_starts(text, words_of(segment)))
    found = [[start for _ in run if (start := next(starts)) is not None] for run in runs]
    if not all(found):
        return [text_of({"words": run}) for run in runs]
    return [text[first:last] for first, last in pairwise([0, *(own[0] for own in found[1:]), len(text)])]


def _folded(text: str) -> str:
    return text.replace("İ", "i").lower()  # the one capital whose small letter is two characters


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
