"""A schema and a reader for each recogniser's JSON. A schema names only the fields that are used."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import Any

from msgspec import Struct, field

from streamdiar.files import BROKEN, LATEST_SECONDS
from streamdiar.transcripts.segments import (
    Item,
    punctuated,
    sentences,
    spans_of,
    split_by_speaker,
    text_of,
    word_spans,
    word_starts,
)

SPECIAL_TOKEN = re.compile(r"\[_\w+\]|<\|.*\|>")  # whisper.cpp's [_BEG_], [_TT_150] and <|endoftext|>


class Timed(Struct, kw_only=True):
    start: float | None = None
    end: float | None = None

    def __post_init__(self) -> None:
        _check_times(self.start, self.end)

    def times(self, per_second: int = 1) -> Item:
        return {"start": self.start and self.start / per_second, "end": self.end and self.end / per_second}


class Word(Timed):
    word: str | None = None
    text: str | None = None
    punctuated_word: str | None = None

    def item(self, per_second: int = 1) -> Item:
        return {"word": self.punctuated_word or self.word or self.text or ""} | self.times(per_second)


class Segment(Timed):
    text: str | None = None
    words: list[Word] | None = None

    def as_word(self) -> Word:
        return Word(self.text, start=self.start, end=self.end)


class Chunk(Struct):
    timestamp: tuple[float | None, float | None]
    text: str | None = None

    def __post_init__(self) -> None:
        _check_times(*self.timestamp)


class Whisper(Struct):
    """Whisper, faster-whisper and WhisperX; OpenAI's API, whose words are beside the segments; transformers' chunks."""

    text: Any = None
    segments: list[Segment] | None = None
    words: list[Word] | None = None
    word_segments: list[Word] | None = None
    chunks: list[Chunk] | None = None

    def read(self, own: list[Item] | None) -> list[Item]:
        words = [word.item() for word in self.words or []]
        if own:
            return _with_words(own, words) if words and not any(segment.get("words") for segment in own) else own
        if words:
            return sentences(punctuated(words, self.text if isinstance(self.text, str) else ""))
        return sentences(
            [{"word": c.text or "", "start": c.timestamp[0], "end": c.timestamp[1]} for c in self.chunks or []]
        )


class Offsets(Timed, kw_only=True):
    start: float | None = field(default=None, name="from")
    end: float | None = field(default=None, name="to")


class Token(Struct):
    text: str
    offsets: Offsets = field(default_factory=Offsets)


class Phrase(Token):
    tokens: list[Token] = []


class WhisperCpp(Struct):
    """Times are milliseconds. `--output-json-full` adds tokens, which are words or parts of them."""

    transcription: list[Phrase]

    def read(self, own: list[Item] | None) -> list[Item]:
        if own:
            return own
        texts = [phrase.text for phrase in self.transcription]
        if any(text.startswith(" ") for text in texts) and not any(" " in text.strip() for text in texts):
            pieces = [Token(phrase.text, phrase.offsets) for phrase in self.transcription if phrase.text]  # --max-len 1
            if words := self._words(Phrase("".join(texts), tokens=pieces)):
                return sentences(words["words"])
        return [p.offsets.times(1000) | {"text": p.text} | self._words(p) for p in self.transcription]

    @staticmethod
    def _words(phrase: Phrase) -> Item:
        words: list[Item] = []
        has_spaces = " " in phrase.text
        for token in (token for token in phrase.tokens if not SPECIAL_TOKEN.fullmatch(token.text)):
            times = token.offsets.times(1000)
            if not words or token.text.startswith(" ") or (not has_spaces and token.text.isalnum()):
                words.append({"word": token.text} | times)
            else:
                words[-1]["word"] += token.text
                if times["end"] and any(map(str.isalnum, token.text)):  # a full stop is timed in the pause
                    words[-1]["end"] = times["end"]
        if any(BROKEN in word["word"] for word in words):  # tokens cut a character in two, and the phrase has it whole
            words = punctuated([word | {"word": word["word"].partition(BROKEN)[0]} for word in words], phrase.text)
        # With --vad, tokens are timed in the audio that was left, and phrases in the whole.
        is_in_step = any(word["end"] and word["end"] * 1000 >= (phrase.offsets.start or 0) for word in words[:1])
        return {"words": words} if is_in_step or (words and words[0]["end"] == 0 == phrase.offsets.start) else {}


class Alternative(Struct):
    transcript: str = ""
    words: list[Word] = []


class Channel(Struct):
    alternatives: list[Alternative]


class DeepgramResults(Struct):
    channels: list[Channel]


class Deepgram(Struct):
    """The first alternative of each channel."""

    results: DeepgramResults

    def read(self, own: list[Item] | None) -> list[Item]:
        best = (alternative for channel in self.results.channels for alternative in channel.alternatives[:1])
        each = (sentences(punctuated([word.item() for word in one.words], one.transcript)) for one in best)
        return own or sorted((segment for segments in each for segment in segments), key=lambda s: s["start"])


class AssemblyAi(Struct):
    """A transcript, or its export as sentences or paragraphs. Times are milliseconds."""

    words: list[Word] | None = None
    utterances: list[Segment] | None = None
    sentences: list[Segment] | None = None
    paragraphs: list[Segment] | None = None

    def read(self, own: list[Item] | None) -> list[Item]:
        parts = self.utterances or self.sentences or self.paragraphs or []
        words = self.words or [word for part in parts for word in part.words or [part.as_word()]]
        return own or sentences([word.item(1000) for word in words])


class VoskWord(Word):
    speaker: str | int | None = None  # ours: a list of results has no other place for it


class VoskResult(Struct):
    """An utterance. Partial and empty results have no words."""

    result: list[VoskWord] = []
    alternatives: list[VoskResult] = []
    terms: list[Word] = []  # in the monologues that vosk-transcriber writes
    monologues: list[VoskResult] = []

    def read(self, own: list[Item] | None = None) -> list[Item]:
        if own or self.monologues or self.alternatives:
            return own or [segment for part in self.monologues or self.alternatives[:1] for segment in part.read()]
        words = [word.item() | ({"speaker": word.speaker} if word.speaker else {}) for word in self.result]
        segments = sentences(words or [term.item() for term in self.terms])
        return [piece for s in segments for piece in (split_by_speaker(s) if "speaker" in s["words"][0] else [s])]


def _with_words(segments: list[Item], words: list[Item]) -> list[Item]:
    """Each word goes to the segment whose text has it or, failing that, whose time has."""
    texts = [f" {text_of(segment).strip()}" for segment in segments]
    text, text_ends = "".join(texts), list(accumulate(map(len, texts)))
    starts = [start for start, _ in spans_of(segments)]
    shares: list[list[Item]] = [[] for _ in segments]
    number = 0
    places = zip(punctuated(words, text), word_starts(text, words), word_spans(words, (0.0, 0.0)), strict=True)
    for word, place, (start, end) in places:
        own = bisect_right(starts, (start + end) / 2) - 1 if place is None else bisect_right(text_ends, place)
        number = min(max(number, own), len(segments) - 1)
        shares[number].append(word)
    return [segment | {"words": share} for segment, share in zip(segments, shares, strict=True)]


def _check_times(*times: float | None) -> None:
    for time in times:
        if time is not None and abs(time) >= LATEST_SECONDS:
            raise ValueError(f"Expected a time, got {time}")
