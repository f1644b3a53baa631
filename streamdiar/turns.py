"""What diarization gives back. Times are seconds from the start of the stream."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from copy import replace
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal
from unicodedata import normalize

from streamdiar.errors import StreamdiarError

NEAREST_SECONDS = 0.5  # recognisers and activity detectors disagree by about this much on where a word is
LONGEST_NAME = 200
MOST_AT_ONCE = 256  # speakers; every stretch lists them
NOT_IN_NAMES = "[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]"  # controls, line breaks, and what UTF-8 refuses


@dataclass(frozen=True, slots=True)
class Turn:
    """A stretch of one person's speech. `confidence` is the probability that the label is the right one."""

    start: float
    end: float
    speaker: str
    confidence: float = 1.0

    @property
    def duration(self) -> float:
        return self.end - self.start


@dataclass(frozen=True, slots=True)
class Alias:
    """The turns that were labelled `speaker` have proved to be those of `same_as`."""

    speaker: str
    same_as: str


@dataclass(frozen=True, slots=True)
class Event:
    """A turn has begun or ended."""

    kind: Literal["start", "stop"]
    speaker: str
    time: float


@dataclass(frozen=True, slots=True)
class Update:
    """What a stream has learned since its last update."""

    final: tuple[Turn, ...]
    """Newly final pieces of turns. They never change; a long turn arrives as pieces that touch."""
    pending: tuple[Turn, ...]
    """The best guess for what follows `final_until`. It replaces the last update's."""
    final_until: float
    """No label before this time will change."""
    aliases: tuple[Alias, ...] = ()
    changes: tuple[float, ...] = ()
    """Newly detected speaker changes, when BIC is at work."""
    fallback: bool = False
    """Whether BIC is standing in for the full engine, which the machine could not keep up with."""
    events: tuple[Event, ...] = ()
    """The starts and stops of turns that are newly final, in order."""
    speaking: tuple[str, ...] = ()
    """Who is heard at the end of the audio that has been labelled, by the pending guess."""


@dataclass(frozen=True, slots=True)
class Attribution:
    """Who spoke in a span of time, if anyone did, and whether that answer can still change."""

    speaker: str | None
    is_final: bool


@dataclass(frozen=True, slots=True)
class Stretch:
    """A time in which the same people speak throughout. The last to have begun comes last."""

    start: float
    end: float
    speakers: tuple[str, ...]


def one_word(name: str) -> str:
    """A speaker's or recording's name as an RTTM field, which cannot hold white space."""
    return re.sub(r"\s", "_", normalize("NFC", name))  # macOS spells a file's accents as separate characters


def check_name(name: object) -> str:
    """A name that a program has given to a speaker, if every format can hold it."""
    if not isinstance(name, str) or not name.strip() or len(name) > LONGEST_NAME or re.search(NOT_IN_NAMES, name):
        raise StreamdiarError(f"a name must be one line of 1 to {LONGEST_NAME} characters, not {name!r:.60}")
    return name


def anonymous(label: int) -> str:
    """What a speaker with no name is called. Labels count from 0."""
    return f"speaker{label + 1}"


def is_anonymous(speaker: str) -> bool:
    return bool(re.fullmatch(r"(channel\d+-)?speaker\d+(-\d+)?", speaker))


def on_channel(speaker: str, channel: int) -> str:
    """What a speaker is called when channels, which count from 0, are diarized separately."""
    return f"channel{channel + 1}-{speaker}" if is_anonymous(speaker) else speaker


def merge_channels(turns_of_each: Iterable[Iterable[Turn]]) -> tuple[Turn, ...]:
    renamed = (
        replace(turn, speaker=on_channel(turn.speaker, channel))
        for channel, turns in enumerate(turns_of_each)
        for turn in turns
    )
    return tuple(sorted(renamed, key=lambda turn: turn.start))


def apply_alias(turns: Iterable[Turn], alias: Alias) -> list[Turn]:
    return [replace(turn, speaker=alias.same_as) if turn.speaker == alias.speaker else turn for turn in turns]


def speaker_in(turns: Iterable[Turn], start: float, end: float) -> str | None:
    """Who spoke most between two times; in a pause, who spoke nearest, if that was within half a second."""
    overlaps = [(turn.speaker, min(turn.end, end) - max(turn.start, start)) for turn in turns]
    spoken: dict[str, float] = defaultdict(float)
    for speaker, seconds in overlaps:
        if seconds > 0:
            spoken[speaker] += seconds
    near = [overlap for overlap in overlaps if overlap[1] > -NEAREST_SECONDS]
    return max(spoken.items() or near, key=lambda overlap: overlap[1], default=(None, 0))[0]


def stretches(turns: Iterable[Turn]) -> list[Stretch]:
    """All speech, in order, cut wherever someone starts or stops."""
    edges = [(time, step, turn.speaker) for turn in turns for time, step in ((turn.start, 1), (turn.end, -1))]
    speaking: Counter[str] = Counter()
    found = []
    for (time, step, speaker), (following, _, _) in pairwise(sorted(edges)):
        speaking[speaker] += step
        if not speaking[speaker]:
            del speaking[speaker]
        if speaking and following > time:
            if len(speaking) > MOST_AT_ONCE:
                raise StreamdiarError(f"more than {MOST_AT_ONCE} speakers, which is the limit, talk at {time:.1f} s")
            found.append(Stretch(time, following, tuple(speaking)))
    return found


def join_turns(pieces: Iterable[Turn]) -> list[Turn]:
    """Whole turns, in order of their start, from pieces that touch or overlap. Confidence is averaged over time."""
    turns: list[Turn] = []
    latest: dict[str, int] = {}
    for piece in sorted(pieces, key=lambda turn: turn.start):
        index = latest.get(piece.speaker)
        if index is not None and turns[index].end >= piece.start < piece.end:
            turn = turns[index]
            end = max(turn.end, piece.end)
            gain = (piece.confidence - turn.confidence) * piece.duration / (end - turn.start)
            turns[index] = Turn(turn.start, end, turn.speaker, turn.confidence + gain)
        else:
            latest[piece.speaker] = len(turns)
            turns.append(piece)
    return turns
