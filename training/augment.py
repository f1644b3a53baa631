"""Training batches. Most speakers have one recording, so every excerpt gets a new room, noise and microphone."""

import numpy as np
import scipy.fft
import soxr

from streamdiar.clock import FRAME_SAMPLES, SAMPLE_RATE
from streamdiar.frontend.features import BAND_CENTRES_HZ, BANDS, WINDOW_SAMPLES, log_mel
from training.corpus import Corpus, excerpt, unit_level

SPEEDS = (0.9, 1.0, 1.1)  # each speed of a voice counts as another speaker
EXCERPT_FRAMES = 160
EXCERPT_SAMPLES = (EXCERPT_FRAMES - 1) * FRAME_SAMPLES + WINDOW_SAMPLES
ROOM_FFT_SIZE = 32768
NATS_PER_DB = np.log(10) / 10


class Batches:
    def __init__(self, corpus: Corpus) -> None:
        self.voices = list(corpus.voices.values())
        self.classes = len(self.voices) * len(SPEEDS)
        share = np.array([len(voice) for voice in self.voices]) ** 0.6
        self.share = share / share.sum()
        self.noises = list(corpus.noises.values())
        tail = ROOM_FFT_SIZE - EXCERPT_SAMPLES
        self.rooms = [scipy.fft.rfft(room[:tail], ROOM_FFT_SIZE) for room in corpus.rooms]
        white = scipy.fft.rfft(np.random.default_rng(0).standard_normal(2**19, np.float32))
        frequency = np.arange(len(white), dtype=np.float32) + 1000
        self.hisses = [unit_level(scipy.fft.irfft(white / frequency**slope)) for slope in (0, 0.5, 1)]

    def draw(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Features (size, EXCERPT_FRAMES, BANDS) and their classes (size,)."""
        speakers = rng.choice(len(self.voices), size, p=self.share)
        speeds = rng.integers(len(SPEEDS), size=size)
        features = [
            through_microphone(log_mel(self._scene(self.voices[speaker], SPEEDS[speed], rng)), rng)
            for speaker, speed in zip(speakers, speeds, strict=True)
        ]
        return np.stack(features), speakers * len(SPEEDS) + speeds

    def _scene(self, voice: np.ndarray, speed: float, rng: np.random.Generator) -> np.ndarray:
        def below(sources: list[np.ndarray], least_db: float, most_db: float) -> np.ndarray:
            source = excerpt(sources[rng.integers(len(sources))], EXCERPT_SAMPLES, rng)
            return source * 10 ** (-rng.uniform(least_db, most_db) / 20)

        # Voices drift in pitch between reading and talking: a little jitter stays the same speaker.
        speed *= rng.uniform(0.985, 1.015)
        speech = excerpt(voice, int(EXCERPT_SAMPLES * speed) + 8, rng)
        speech = unit_level(soxr.resample(speech, SAMPLE_RATE * speed, SAMPLE_RATE, "QQ")[:EXCERPT_SAMPLES])
        if rng.random() < 0.25:
            pause = rng.integers(EXCERPT_SAMPLES)
            speech[pause : pause + rng.integers(SAMPLE_RATE // 10, SAMPLE_RATE // 3)] = 0
        if rng.random() < 0.12:
            speech += below(self.voices, 10, 22)
        if rng.random() < 0.5:
            room = self.rooms[rng.integers(len(self.rooms))]
            speech = unit_level(scipy.fft.irfft(scipy.fft.rfft(speech, ROOM_FFT_SIZE) * room)[:EXCERPT_SAMPLES])
        if rng.random() < 0.55:
            speech += below(self.noises, 5, 28)
        if rng.random() < 0.5:
            speech += below(self.hisses, 12, 45)
        return speech


def through_microphone(features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random smooth frequency response, sometimes of telephone band, applied to log mel features."""
    orders = np.arange(1, 9)
    ripples = np.cos(np.pi * orders[:, None] * np.linspace(0, 1, BANDS))
    response_db = rng.uniform(0.3, 1.3) * (rng.standard_normal(len(orders)) * 4 / orders**0.7) @ ripples
    kind = rng.random()
    low, high = rng.uniform(20, 120), 9000.0
    if kind < 0.25:
        low, high = rng.uniform(50, 350), rng.uniform(3300, 3900)
    elif kind < 0.35:
        high = rng.uniform(4500, 7500)
    response_db -= 10 * np.log10(1 + (low / BAND_CENTRES_HZ) ** rng.uniform(4, 10))
    response_db -= 10 * np.log10(1 + (BAND_CENTRES_HZ / high) ** rng.uniform(20, 120))
    if rng.random() < 0.25:
        notch = rng.integers(BANDS)
        response_db[notch : notch + rng.integers(2, 9)] -= rng.uniform(5, 25)
    return features + (response_db * NATS_PER_DB).astype(np.float32)
