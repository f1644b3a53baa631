"""Sessions for the i-vector recipe. Most speakers have one recording, so each part of it gets its own channel."""

from collections.abc import Iterator

import numpy as np
import soxr
from scipy import signal

from streamdiar.clock import SAMPLE_RATE
from streamdiar.frontend.features import log_mel
from streamdiar.speakers.ivector.plp import plp
from training.channels import filtered, microphone_db
from training.corpus import Corpus, excerpt, unit_level

SESSION_SECONDS = 6
LEAST_SPEAKER_SECONDS, MOST_SPEAKER_SECONDS = 5, 60
ROOM_SAMPLES = SAMPLE_RATE // 2
PAUSE_EVERY_SECONDS = 3  # a turn has short pauses, which the corpus has lost


def sessions(corpus: Corpus, rng: np.random.Generator) -> Iterator[list[np.ndarray]]:
    """For each speaker, the PLP features of two or more sessions. A voice at another speed is another speaker."""
    noises = list(corpus.noises.values())
    for voice in corpus.voices.values():
        if len(voice) < LEAST_SPEAKER_SECONDS * SAMPLE_RATE:
            continue
        voice = voice[: MOST_SPEAKER_SECONDS * SAMPLE_RATE]
        for speed in (1.0, rng.choice([0.9, 1.1])):
            speech = soxr.resample(voice, SAMPLE_RATE * speed, SAMPLE_RATE, "QQ")
            parts = np.array_split(speech, max(2, round(len(speech) / SAMPLE_RATE / SESSION_SECONDS)))
            yield [plp(_record(part, corpus.rooms, noises, rng)) for part in parts]


def _record(
    speech: np.ndarray, rooms: list[np.ndarray], noises: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Log mel features of the speech in a random room, with noise, through a random microphone."""
    speech = unit_level(speech)
    for pause in rng.integers(len(speech), size=len(speech) // SAMPLE_RATE // PAUSE_EVERY_SECONDS):
        speech[pause : pause + rng.integers(SAMPLE_RATE // 4)] = 0
    if rng.random() < 0.4:
        speech = unit_level(signal.fftconvolve(speech, rooms[rng.integers(len(rooms))][:ROOM_SAMPLES])[: len(speech)])
    speech += excerpt(noises[rng.integers(len(noises))], len(speech), rng) * 10 ** (-rng.uniform(10, 35) / 20)
    speech += (rng.random(len(speech), np.float32) - 0.5) * 10 ** (-rng.uniform(25, 55) / 20)
    features = log_mel(speech)
    return filtered(features, microphone_db(rng)) if rng.random() < 0.6 else features
