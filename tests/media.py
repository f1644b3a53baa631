"""Making synthetic sounds, and recordings as phones, cameras and editors save them."""

import av
import numpy as np
import soxr
from helpers import RATE
from scipy import signal

CODECS = {
    ".wav": "pcm_s16le",
    ".flac": "flac",
    ".mp3": "libmp3lame",
    ".m4a": "aac",
    ".opus": "libopus",
    ".mp4": "aac",
    ".mkv": "libopus",
}
VIDEOS = (".mp4", ".mkv")


def encode(path, samples, rate=RATE, **options):
    """Write 16 kHz samples at `rate`. A video gets a picture."""
    with av.open(path, "w", options=options) as container:
        picture = container.add_stream("mpeg4", 5, width=32, height=32) if path.suffix in VIDEOS else None
        if samples is not None:
            samples = soxr.resample(np.asarray(samples, np.float32).reshape(len(samples), -1), RATE, rate)
            layout = ("mono", "stereo")[samples.shape[1] - 1]
            sound = container.add_stream(CODECS[path.suffix], rate, layout=layout)
            sound.cctx.bit_rate = 64_000
            frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", layout)
            frame.rate, frame.pts = rate, 0
            container.mux([*sound.encode(frame), *sound.encode(None)])
        if picture:
            frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            container.mux([*picture.encode(frame), *picture.encode(None)])
    return path


def video(path, tracks, seconds, codec="aac"):
    """So many seconds of picture, with a sound track for each (start, rate, 16 kHz samples)."""
    with av.open(path, "w") as container:
        drawing = {".flv": "flv", ".wmv": "wmv2"}.get(path.suffix, "mpeg2video")
        picture = container.add_stream(drawing, 25, width=32, height=32) if seconds else None
        packets, frame = [], av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
        sounds = [
            container.add_stream(codec, rate, layout=("mono", "stereo")[samples.size // len(samples) - 1])
            for _, rate, samples in tracks
        ]
        for sound in sounds:
            sound.cctx.bit_rate = 64_000
        for frame.pts in range(25 * seconds):
            packets += picture.encode(frame)
        for sound, (start, rate, samples) in zip(sounds, tracks, strict=True):
            resampled = soxr.resample(np.asarray(samples, np.float32), RATE, rate)
            audio = av.AudioFrame.from_ndarray(resampled.reshape(1, -1), "flt", sound.cctx.layout.name)
            audio.rate, audio.pts = rate, start * rate
            packets += [*sound.encode(audio), *sound.encode(None)]
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def music(seconds):
    """Synthetic: plucked chords, a bass line and a hi-hat."""
    random, beat = np.random.default_rng(0), np.arange(8000) / RATE
    beats = []
    for number in range(2 * seconds):
        root = (57, 53, 60, 55)[number // 4 % 4]
        notes = root - 12, root + (0, 4, 7, 12)[number % 4], root + 7
        partials = [(440 * 2 ** ((note - 69) / 12) * k, k) for note in notes for k in range(1, 7)]
        plucked = sum(np.sin(2 * np.pi * hertz * beat) * np.exp(-3 * k * beat) / k for hertz, k in partials)
        beats.append(0.08 * plucked + random.normal(0, 0.03, len(beat)) * np.exp(-60 * beat))
    return np.concatenate(beats)


def vowel(first_hz, last_hz, seconds=1.0, noise=1e-3):
    """Synthetic voiced speech and its closures: jittered Rosenberg pulses through three formants."""
    rng, flow = np.random.default_rng(0), []
    while (length := sum(map(len, flow))) < seconds * RATE:
        period = round(RATE / np.interp(length, [0, seconds * RATE], [first_hz, last_hz]) * rng.normal(1, 0.01))
        opening, closing = round(0.4 * period), round(0.16 * period)
        rise, fall = np.sin(np.linspace(0, np.pi / 2, opening)) ** 2, np.cos(np.linspace(0, np.pi / 2, closing))
        flow.append(np.concatenate([np.zeros(period - opening - closing), rise, fall]))
    poles = np.exp((-np.pi * np.array([80, 100, 140]) + 2j * np.pi * np.array([650, 1200, 2600])) / RATE)
    speech = signal.lfilter([1, -1], np.poly([*poles, *poles.conj()]).real, np.concatenate(flow))
    speech = speech / speech.std() + rng.normal(0, noise, len(speech))
    return (0.1 * speech).astype(np.float32), np.cumsum([len(cycle) for cycle in flow])
