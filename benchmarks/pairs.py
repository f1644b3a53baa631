"""Clean two-speaker conversations without overlap, simulated from read speech, as in the BIC paper's corpus."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from streamdiar import Turn
from streamdiar.clock import SAMPLE_RATE
from training.corpus import unit_level

LEAST_SECONDS, MOST_SECONDS = 28, 45  # of a reader
LOW_HZ, HIGH_HZ = 150, 180  # voices whose median pitch lies between these are left out
PAIRS = (("low", "high"), ("low", "low"), ("high", "low"), ("high", "high"))
NOISE_LEVEL = 10 ** (-45 / 20)
NO_GAP_CHANCE = 0.3
PAUSE_CHANCE = 0.3  # that a speaker goes on after a pause, so that pauses do not give the changes away


@dataclass(frozen=True)
class Conversation:
    samples: np.ndarray
    turns: list[Turn]
    like_pitch: bool


def conversations(data: Path, count: int, *, tuning: bool) -> Iterator[Conversation]:
    """Up to `count`: no reader is in two conversations, or in both the tuning set and the test set."""
    # One corpus, so that the two voices differ in little but themselves.
    readers = iter(sorted((data / "train" / "voices").glob("librispeech-*"))[int(tuning) :: 2])
    rng = np.random.default_rng(int(tuning))
    waiting: dict[str, list[np.ndarray]] = {"low": [], "high": []}

    def next_voice(pitch: str) -> np.ndarray | None:
        while not waiting[pitch]:
            if (reader := next(readers, None)) is None:
                return None
            paths = sorted(reader.iterdir())
            if sum(soundfile.info(path).duration for path in paths) >= LEAST_SECONDS:
                voice = np.concatenate([unit_level(soundfile.read(path, dtype="float32")[0]) for path in paths])
                if not LOW_HZ <= (hertz := _median_pitch(voice)) <= HIGH_HZ:
                    waiting["low" if hertz < LOW_HZ else "high"].append(voice[: MOST_SECONDS * SAMPLE_RATE])
        return waiting[pitch].pop(0)

    for index in range(count):
        first, second = PAIRS[index % len(PAIRS)]
        voices = [voice for pitch in (first, second) if (voice := next_voice(pitch)) is not None]
        if len(voices) == 2:
            yield Conversation(*_converse(voices, rng), like_pitch=first == second)


def _converse(voices: list[np.ndarray], rng: np.random.Generator) -> tuple[np.ndarray, list[Turn]]:
    parts, turns, speaker, end = [np.zeros(SAMPLE_RATE // 2)], [], 0, SAMPLE_RATE // 2
    while len(voices[speaker]) >= SAMPLE_RATE:
        length = int(np.clip(rng.lognormal(1.1, 0.6), 1, 12) * SAMPLE_RATE)
        speech, voices[speaker] = np.split(voices[speaker], [length])
        turns.append(Turn(end / SAMPLE_RATE, (end + len(speech)) / SAMPLE_RATE, f"voice{speaker}"))
        goes_on = rng.random() < PAUSE_CHANCE
        gap = int(rng.uniform(0.2, 0.8) * SAMPLE_RATE) if goes_on or rng.random() > NO_GAP_CHANCE else 0
        parts += [speech, np.zeros(gap)]
        speaker, end = speaker if goes_on else 1 - speaker, end + len(speech) + gap
    samples = np.concatenate(parts) + rng.normal(0, NOISE_LEVEL, end)
    return (0.9 * samples / np.abs(samples).max()).astype(np.float32), turns


def _median_pitch(voice: np.ndarray) -> float:
    """By autocorrelation, so that the pitch method does not choose its own test."""
    size, shortest, longest = 800, SAMPLE_RATE // 400, SAMPLE_RATE // 70
    frames = voice[: len(voice) // size * size].reshape(-1, size)
    lags = np.fft.irfft(np.abs(np.fft.rfft(frames, 2 * size)) ** 2)[:, :longest]
    voiced = lags[:, shortest:].max(1) > 0.6 * lags[:, 0]
    return float(SAMPLE_RATE / np.median(shortest + lags[voiced, shortest:].argmax(1)))
