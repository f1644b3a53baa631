"""Training batches, made of scenes: several speakers who share a room, its noise and a channel."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft

from streamdiar.clock import FRAME_SAMPLES, SAMPLE_RATE
from streamdiar.frontend.features import WINDOW_SAMPLES, log_mel
from training import noises
from training.bank import SPEEDS, at_speed, load_bank
from training.channels import filtered, microphone_db, ripple_db, through_opus, through_telephone
from training.corpus import excerpt, load_noises, load_rooms, unit_level

SCENE_SPEAKERS = 8
EXCERPT_FRAMES = 128
EXCERPT_SAMPLES = (EXCERPT_FRAMES - 1) * FRAME_SAMPLES + WINDOW_SAMPLES
ROOM_FFT_SIZE = 32768
NOISES_OF_A_FAMILY = 100
SEAT_RIPPLE = 0.2  # how much one microphone's response varies with where a speaker sits


class Batch(NamedTuple):
    features: np.ndarray  # (size, EXCERPT_FRAMES, BANDS)
    clips: np.ndarray  # (size,)
    speeds: np.ndarray  # (size,): places in SPEEDS


class Batches:
    def __init__(self, data: Path, bank: Path) -> None:
        self.speech, self.clips = load_bank(bank)
        lengths, speakers = np.diff(self.clips.spans)[:, 0], self.clips.speakers
        share = lengths * np.bincount(speakers, lengths)[speakers] ** -0.5  # so that a few long readers do not rule
        self._share = share / share.sum()
        tail = ROOM_FFT_SIZE - EXCERPT_SAMPLES
        self._rooms = [scipy.fft.rfft(room[:tail], ROOM_FFT_SIZE) for room in load_rooms(data)]
        rng, members = np.random.default_rng(0), range(NOISES_OF_A_FAMILY)
        recorded = [at_speed(noise, speed) for noise in load_noises(data).values() for speed in (1, 0.75, 1.3)]
        hisses, gusts, impacts, tones = (
            [family(rng) for _ in members] for family in (noises.hiss, noises.gusts, noises.impacts, noises.tones)
        )
        babble = [noises.babble(self.speech, rng) for _ in members]
        self._hisses = hisses
        self._families = [recorded, recorded, recorded, impacts, impacts, hisses, gusts, tones, babble]

    def draw(self, size: int, rng: np.random.Generator) -> Batch:
        """`size` is a multiple of SCENE_SPEAKERS. Each run of that many excerpts is one scene."""
        clips, speeds = rng.choice(len(self._share), size, p=self._share), rng.integers(len(SPEEDS), size=size)
        voices = np.stack([self.voice(clip, speed, rng) for clip, speed in zip(clips, speeds, strict=True)])
        scenes = voices.reshape(-1, SCENE_SPEAKERS, EXCERPT_SAMPLES)
        return Batch(np.concatenate([self._record(scene, rng) for scene in scenes]), clips, speeds)

    def voice(self, clip: int, speed: int, rng: np.random.Generator) -> np.ndarray:
        # Voices drift in pitch between reading and talking: a little jitter stays the same speaker.
        ratio, (start, end) = SPEEDS[speed] * rng.uniform(0.985, 1.015), self.clips.spans[clip]
        samples = excerpt(self.speech[start:end], int(EXCERPT_SAMPLES * ratio) + 8, rng).astype(np.float32)
        return unit_level(at_speed(samples, ratio)[:EXCERPT_SAMPLES])

    def _record(self, voices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        def noise(family: list[np.ndarray], least_db: float, most_db: float) -> np.ndarray:
            source = family[rng.integers(len(family))]
            return np.concatenate([excerpt(source, EXCERPT_SAMPLES, rng) for _ in voices]) * below(least_db, most_db)

        def below(least_db: float, most_db: float) -> float:
            return 10 ** (-rng.uniform(least_db, most_db) / 20)

        for voice in voices:
            if rng.random() < 0.25:
                pause = rng.integers(EXCERPT_SAMPLES)
                voice[pause : pause + rng.integers(SAMPLE_RATE // 10, SAMPLE_RATE // 3)] = 0
            if rng.random() < 0.08:
                voice += voices[rng.integers(len(voices))] * below(10, 22)
        if rng.random() < 0.45:
            room = self._rooms[rng.integers(len(self._rooms))]
            voices = scipy.fft.irfft(scipy.fft.rfft(voices, ROOM_FFT_SIZE) * room)[:, :EXCERPT_SAMPLES]
        samples = unit_level(voices.ravel())
        if rng.random() < 0.4:
            samples += noise(self._families[rng.integers(len(self._families))], 6, 28)
        if (channel := rng.random()) < 0.3:
            samples = through_telephone(samples, rng)
        elif channel < 0.315:
            samples = through_opus(samples, rng)
        # Noise also joins after the channel, and is then wider than the voice.
        if rng.random() < 0.3:
            samples += noise(self._families[rng.integers(len(self._families))], 6, 28)
        if rng.random() < 0.6:
            samples += noise(self._hisses, 18, 60)
        features = np.stack([log_mel(one) for one in samples.reshape(voices.shape)])
        # Most speakers were recorded on one microphone of their own. The scene's, at random, hides it.
        shared_db = ripple_db(rng) if channel < 0.6 else microphone_db(rng)
        responses_db = shared_db + SEAT_RIPPLE * np.stack([ripple_db(rng) for _ in voices])
        return filtered(features, responses_db[:, None])
