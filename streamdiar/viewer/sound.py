"""What the viewer plays and draws: a small MP3 of what the engine heard, and its waveform, on the engine's clock."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from streamdiar.audio.intake import Intake
from streamdiar.audio.sources import Source, reopen_file
from streamdiar.clock import SAMPLE_RATE

BITS_PER_SECOND = 32_000  # constant, which is what lets a browser seek exactly in MP3
FAST_ENCODING = {"compression_level": "7"}
DELAY_SAMPLES = 1105  # by which LAME and a decoder make the sound late
LEVELS_A_SECOND, STEPS_A_DECADE = 20, 50  # as in levels.mjs


def sound_of(path: Path, track: int | None) -> tuple[bytes, bytes]:
    """A recording's MP3 and waveform."""
    mp3, levels = bytearray(), bytearray()
    with reopen_file(path, track) as source:
        for samples, frames in listen(source):
            mp3 += frames
            levels += levels_of(samples)
    return bytes(mp3), bytes(levels)


def listen(source: Source) -> Iterator[tuple[np.ndarray, bytes]]:
    """Each second as mono samples at 16 kHz, with the MP3's next frames. It has no header, so any start of it plays."""
    encoder = av.CodecContext.create("libmp3lame", "w")
    assert isinstance(encoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.layout, encoder.format = SAMPLE_RATE, "mono", "fltp"
    encoder.bit_rate, encoder.options = BITS_PER_SECOND, dict(FAST_ENCODING)
    intake = Intake(source.rate, SAMPLE_RATE)
    for second, block in enumerate(intake.read(source.chunks)):
        samples = block[: intake.received * SAMPLE_RATE // intake.rate - second * SAMPLE_RATE].astype(np.float32)
        audible = samples[0 if second else DELAY_SAMPLES :].clip(-1, 1)
        yield samples, _encode(encoder, audible) if len(audible) else b""
    yield np.zeros(0, np.float32), b"".join(map(bytes, encoder.encode(None)))


def levels_of(samples: np.ndarray) -> bytes:
    size = SAMPLE_RATE // LEVELS_A_SECOND
    amplitudes = np.sqrt(np.square(np.pad(samples, (0, -len(samples) % size))).reshape(-1, size).mean(1))
    return (255 + STEPS_A_DECADE * np.log10(amplitudes + 1e-9)).clip(0, 255).round().astype(np.uint8).tobytes()


def _encode(encoder: av.AudioCodecContext, samples: np.ndarray) -> bytes:
    frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
    frame.rate = SAMPLE_RATE
    return b"".join(map(bytes, encoder.encode(frame)))
