"""A clean clip of each speaker, cut from a stream in bounded memory, to be renamed and used as a named voice."""

import copy
import io
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from streamdiar.audio.intake import Intake
from streamdiar.clock import SAMPLE_RATE
from streamdiar.errors import StreamdiarError
from streamdiar.files import safe_name
from streamdiar.speakers.voices import find_clips
from streamdiar.turns import Turn, Update, apply_alias, is_anonymous, join_turns, stretches

LEAST_SECONDS, MOST_SECONDS = 2.5, 20.0  # of a clip
SHORTEST_PIECE_SECONDS, LONGEST_PIECE_SECONDS = 0.6, 8.0
MARGIN_SECONDS = 0.15  # labels are least sure next to another speaker
WINDOW_SECONDS = 30
FADE_SAMPLES = 160
PEAK = 0.7

type Piece = tuple[float, float, np.ndarray]  # merit, start, samples


class ClipCollector:
    """Keeps each speaker's longest and surest stretches alone. Audio may come before or after its turns."""

    def __init__(self, rate: int, start: float = 0) -> None:
        self._intake = Intake(rate, SAMPLE_RATE)
        self._seconds: list[np.ndarray] = []  # the audio since `_done`, a block for each second
        self._done = start
        self._turns: list[Turn] = []
        self._final_until = 0.0
        self._pieces: dict[str, list[Piece]] = {}

    def hear(self, chunk: ArrayLike) -> None:
        self._intake.add(chunk)
        self._seconds += self._intake.blocks()
        self._cut_whole_windows()

    def add(self, update: Update) -> None:
        self._turns += update.final
        self._final_until = update.final_until
        for alias in update.aliases:
            self._turns = apply_alias(self._turns, alias)
            if alias.speaker in self._pieces:
                self._keep(alias.same_as, self._pieces.pop(alias.speaker))
        self._cut_whole_windows()

    def restart(self, start: float) -> None:
        """Cut all the audio heard. What comes next begins at that time."""
        self._seconds += self._intake.blocks(flush=True)
        if self._seconds:
            self._cut(len(self._seconds))
        self._intake, self._done = Intake(self._intake.rate, SAMPLE_RATE), start

    def finish(self) -> dict[str, bytes | None]:
        """A WAV file for each speaker, or None for one who said too little alone."""
        self.restart(self._final_until)
        return {speaker: _as_wav(_joined(pieces)) for speaker, pieces in self._pieces.items()}

    def clip(self, speaker: str) -> np.ndarray:
        """A speaker's samples as they stand. The collecting goes on."""
        twin = copy.deepcopy(self)
        twin.restart(self._final_until)
        if (samples := _joined(twin._pieces.get(speaker, []))) is None:
            raise StreamdiarError(f"{speaker} has not yet spoken alone for {LEAST_SECONDS} s, which a clip needs")
        return samples

    def _cut_whole_windows(self) -> None:
        while min(len(self._seconds), self._final_until - self._done) >= WINDOW_SECONDS:
            self._cut(WINDOW_SECONDS)

    def _cut(self, seconds: int) -> None:
        audio, first, last = np.concatenate(self._seconds[:seconds]), self._done, self._done + seconds
        turns = join_turns(
            copy.replace(t, start=max(t.start, first)) for t in self._turns if t.start < last and t.end > first
        )
        for turn in turns:
            self._keep(turn.speaker, [])
        for stretch in stretches(turns):
            start = stretch.start + MARGIN_SECONDS
            end = min(stretch.end - MARGIN_SECONDS, start + LONGEST_PIECE_SECONDS, last)
            if len(stretch.speakers) == 1 and end - start >= SHORTEST_PIECE_SECONDS:
                turn = next(turn for turn in turns if turn.start <= start < turn.end)
                samples = audio[round((start - first) * SAMPLE_RATE) : round((end - first) * SAMPLE_RATE)].copy()
                self._keep(turn.speaker, [((end - start) * turn.confidence**4, start, samples)])
        self._seconds, self._done = self._seconds[seconds:], last
        self._turns = [turn for turn in self._turns if turn.end > last]

    def _keep(self, speaker: str, new: list[Piece]) -> None:
        pieces = sorted(self._pieces.get(speaker, []) + new, key=lambda piece: -piece[0])
        fitting = np.cumsum([len(samples) for _, _, samples in pieces]) <= MOST_SECONDS * SAMPLE_RATE
        self._pieces[speaker] = pieces[: fitting.sum()]


def save_clip(folder: Path, speaker: str, clip: bytes) -> Path | None:
    """Write a new file, unless the folder has this clip, or this named person, already."""
    name = safe_name(speaker)  # a server may have chosen it
    if not is_anonymous(name) and speaker in (known for known, _ in find_clips(folder)):
        return None  # Ana-2.wav would be another person
    for number in count(1):
        path = folder / (f"{name}.wav" if number == 1 else f"{name}-{number}.wav")
        try:
            file = path.open("xb")
        except FileExistsError:
            if not is_anonymous(name) or (path.is_file() and path.read_bytes() == clip):
                return None
        else:
            break
    try:
        with file:
            file.write(clip)
    except BaseException:
        path.unlink()
        raise
    return path


def _joined(pieces: list[Piece]) -> np.ndarray | None:
    in_order = [samples for _, _, samples in sorted(pieces, key=lambda piece: piece[1])]
    if sum(map(len, in_order)) < LEAST_SECONDS * SAMPLE_RATE:
        return None
    audio = np.concatenate([_faded(samples - samples.mean()) for samples in in_order])
    return (audio * (PEAK / (np.abs(audio).max() or 1))).astype(np.float32)


def _as_wav(samples: np.ndarray | None) -> bytes | None:
    import soundfile

    if samples is None:
        return None
    file = io.BytesIO()
    soundfile.write(file, samples, SAMPLE_RATE, "PCM_16", format="WAV")
    return file.getvalue()


def _faded(samples: np.ndarray) -> np.ndarray:
    position = np.arange(len(samples))
    return samples * np.minimum(np.minimum(position, position[::-1]) / FADE_SAMPLES, 1)
