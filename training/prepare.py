"""Add public corpora, as their makers lay them out, to a training folder: mono, 16 kHz, without pauses.

python -m training.prepare DATA --common-voice FOLDER... --librispeech FOLDER... --speechocean FOLDER...

A clip goes to DATA/voices/<corpus>-<speaker>/, or to DATA/unlabelled/ if its corpus does not say who speaks.
"""

import argparse
import csv
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import ndimage

from streamdiar.clock import FRAME_SAMPLES, SAMPLE_RATE

SPEECH_RANGE_DB = 30  # under a clip's loud frames
NOISE_MARGIN_DB = 8  # over its quiet ones
LEAST_RANGE_DB = 15  # between the two: a clip with less holds no speech worth having
KEPT_PAUSE_FRAMES = 17
LEAST_SECONDS = 1.2

type Clips = Iterator[tuple[Path, str | None]]  # each with its speaker


def common_voice(folder: Path) -> Clips:
    speakers = {}
    for table in folder.rglob("*.tsv"):
        with table.open(encoding="utf-8") as lines:
            rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
            speakers |= {row["path"]: row["client_id"][:12] for row in rows if row.get("client_id") and "path" in row}
    return ((path, speakers.get(path.name)) for path in sorted(folder.rglob("*.mp3")))


def librispeech(folder: Path) -> Clips:
    return ((path, path.stem.partition("-")[0]) for path in sorted(folder.rglob("*.flac")))


def speechocean(folder: Path) -> Clips:
    return ((path, path.parent.name.lower()) for path in sorted(folder.rglob("*.WAV")))


CORPORA: dict[str, tuple[str, Callable[[Path], Clips]]] = {
    "common-voice": ("commonvoice", common_voice),
    "librispeech": ("librispeech", librispeech),
    "speechocean": ("speechocean762", speechocean),
}


def without_pauses(samples: np.ndarray) -> np.ndarray:
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    decibels = 10 * np.log10(frames.var(1) + 1e-12)
    quiet, loud = np.percentile(decibels, [5, 95])
    if loud - quiet < LEAST_RANGE_DB:
        return samples[:0]
    # The median passes over clicks, such as that of the button which ends a recording.
    speech = ndimage.median_filter(decibels, 7) > max(loud - SPEECH_RANGE_DB, quiet + NOISE_MARGIN_DB)
    return frames[ndimage.maximum_filter1d(speech, KEPT_PAUSE_FRAMES)].ravel()


def convert(source: Path, target: Path) -> None:
    samples, rate = soundfile.read(source, dtype="float32", always_2d=True)
    speech = without_pauses(soxr.resample(samples[:, 0], rate, SAMPLE_RATE))
    if len(speech) >= LEAST_SECONDS * SAMPLE_RATE:
        target.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(target, 0.9 * speech / np.abs(speech).max(), SAMPLE_RATE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the training folder")
    for option in CORPORA:
        parser.add_argument(f"--{option}", dest=option, type=Path, nargs="+", default=[], metavar="FOLDER")
    arguments = parser.parse_args()
    for option, (corpus, clips) in CORPORA.items():
        for folder in getattr(arguments, option):
            for path, speaker in clips(folder):
                place = f"voices/{corpus}-{speaker}" if speaker else "unlabelled"
                convert(path, arguments.data / place / f"{path.stem}.wav")


if __name__ == "__main__":
    main()
