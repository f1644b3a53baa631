"""What happens to sound between the air and the file: microphones, telephone lines and codecs."""

import io

import av
import numpy as np
import soundfile
import soxr
from scipy import signal

from streamdiar.clock import SAMPLE_RATE
from streamdiar.frontend.features import BAND_CENTRES_HZ, BANDS

NATS_PER_DB = np.log(10) / 10
TELEPHONE_RATE = 8000
TELEPHONE_CODECS = {"PCM_16": 0.5, "ULAW": 0.45, "GSM610": 0.05}  # with their chances
_ORDERS = np.arange(1, 9)
_RIPPLES = np.cos(np.pi * _ORDERS[:, None] * np.linspace(0, 1, BANDS))


def ripple_db(rng: np.random.Generator) -> np.ndarray:
    """A random smooth frequency response, for each band."""
    return rng.uniform(0.3, 1.3) * (rng.standard_normal(len(_ORDERS)) * 4 / _ORDERS**0.7) @ _RIPPLES


def microphone_db(rng: np.random.Generator) -> np.ndarray:
    """A ripple, within a band that is sometimes a telephone's, and sometimes with a notch."""
    response_db, kind = ripple_db(rng), rng.random()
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
    return response_db


def filtered(features: np.ndarray, response_db: np.ndarray) -> np.ndarray:
    """Log mel features under a frequency response."""
    return features + (response_db * NATS_PER_DB).astype(np.float32)


def through_telephone(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Down to 8 kHz, through a line's band and a codec, and up again. For samples at about unit level."""
    band = rng.uniform(50, 350), rng.uniform(3300, 3990)
    line = signal.butter(rng.integers(1, 5), band, "bandpass", fs=TELEPHONE_RATE, output="sos")
    narrow = signal.sosfilt(line, soxr.resample(samples, SAMPLE_RATE, TELEPHONE_RATE))
    level, file = 10 ** (-rng.uniform(20, 40) / 20), io.BytesIO()
    codec = rng.choice(list(TELEPHONE_CODECS), p=list(TELEPHONE_CODECS.values()))
    soundfile.write(file, (level * narrow).clip(-1, 1), TELEPHONE_RATE, codec, format="WAV")
    file.seek(0)
    decoded, _ = soundfile.read(file, len(narrow), dtype="float32")
    return soxr.resample(decoded / level, TELEPHONE_RATE, SAMPLE_RATE)


def through_opus(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As a call over the internet sends it. For samples at about unit level."""
    level = 0.05
    encoder, decoder = av.AudioCodecContext.create("libopus", "w"), av.AudioCodecContext.create("libopus", "r")
    encoder.sample_rate, encoder.format, encoder.bit_rate = SAMPLE_RATE, "flt", int(rng.integers(7000, 20_000))
    encoder.layout = decoder.layout = "mono"
    encoder.options = {"application": "voip", "compression_level": "0"}
    frame = av.AudioFrame.from_ndarray(level * samples[None], "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    frames = [part for packet in encoder.encode(frame) + encoder.encode(None) for part in decoder.decode(packet)]
    decoded = np.concatenate([part.to_ndarray()[0] for part in frames]) / np.float32(level * 2**15)
    return np.resize(soxr.resample(decoded, frames[0].sample_rate, SAMPLE_RATE), len(samples))
