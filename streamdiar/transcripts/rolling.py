"""Rolling captions, in which a line stays on the screen while the next is typed below it."""

from itertools import pairwise

from streamdiar.results.subtitles import Cue
from streamdiar.transcripts.captions import WORD_TIME, plain, seconds_of
from streamdiar.transcripts.segments import Item

TOUCHING_SECONDS = 0.25
MOST_LINES = 4  # on the screen
LONGEST_WORD_SECONDS = 1.0  # only starts are given, and a word must not reach over the pause after it


def unrolled(cues: list[Cue], form: str) -> list[Item] | None:
    """Segments that hold each word once, if these captions roll. A line that someone says twice does not make them."""
    pairs = [pair if pair[1].start - pair[0].end <= TOUCHING_SECONDS else None for pair in pairwise(cues)]
    carried = [_carried(*pair) if pair else 0 for pair in pairs]
    grows = any(0 < count < len(cue.text) for count, cue in zip(carried, cues[1:], strict=True))
    if not grows or sum(map(bool, carried)) <= max(1, sum(map(bool, pairs)) / 2):
        return None
    segments: list[Item] = []
    for cue, count in zip(cues, [0, *carried], strict=True):
        if text := cue.text[count:].strip():
            segment: Item = {"start": cue.start, "end": cue.end, "text": text}
            words = _timed_words(cue, count) if form == "vtt" else []
            segments.append(segment | ({"words": words} if words else {}))
            if cue.speaker:
                segments[-1]["speaker"] = cue.speaker
    return segments


def _carried(earlier: Cue, cue: Cue) -> int:
    """How many characters at the start of a cue were the last lines of the one before."""
    lines = earlier.text.split("\n")[-MOST_LINES:]
    for first in range(len(lines)):
        shown = "\n".join(lines[first:])
        if shown and cue.text.startswith(shown) and not cue.text[len(shown) : len(shown) + 1].isalnum():
            return len(shown)
    return 0


def _timed_words(cue: Cue, carried: int) -> list[Item]:
    """From WebVTT's timestamps inside a cue."""
    markup = cue.layout.markup if cue.layout else ""
    marks = list(WORD_TIME.finditer(markup))
    starts = [cue.start, *(seconds_of(*mark.groups()) for mark in marks)]
    cuts = [0, *(mark.start() for mark in marks), len(markup)]
    words, position = [], 0
    for (start, following), (first, last) in zip(pairwise([*starts, cue.end]), pairwise(cuts), strict=True):
        piece = plain(markup[first:last], "vtt")
        if word := piece[max(0, carried - position) :].strip():
            words.append(
                {"word": word, "start": start, "end": max(start, min(following, start + LONGEST_WORD_SECONDS))}
            )
        position += len(piece)
    return words if marks else []
