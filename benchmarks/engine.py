"""Runs streamdiar on recordings. As a program, it prints its CPU time as the peers' runner does."""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

import streamdiar
from benchmarks.speech import read_samples
from streamdiar import Diarizer, Turn, join_turns
from streamdiar.audio.frames import CHUNK_SECONDS
from streamdiar.audio.sources import open_file
from streamdiar.clock import SAMPLE_RATE

WARM_UP_SECONDS = 5


def find_turns(kind: str, recording: Path, settings: dict[str, Any]) -> list[Turn]:
    """Live turns are final labels as emitted: no alias is applied to them."""
    if kind == "offline":
        return list(streamdiar.diarize(recording, **settings))
    with open_file(recording) as source:
        diarizer = Diarizer(source.rate, **settings)
        pieces = [piece for chunk in source.chunks for piece in diarizer.push(chunk).final]
    return join_turns([*pieces, *diarizer.finish().final])


def cpu_seconds(kind: str, samples: np.ndarray, settings: dict[str, Any]) -> float:
    """From samples at 16 kHz, as the peers are timed. Offline, that includes a WAV file, as it does for senko."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        if kind == "offline":
            soundfile.write(wav := Path(folder, "audio.wav"), samples, SAMPLE_RATE)
            find_turns(kind, wav, settings)
        else:
            diarizer, size = Diarizer(SAMPLE_RATE, **settings), round(CHUNK_SECONDS * SAMPLE_RATE)
            for start in range(0, len(samples), size):
                diarizer.push(samples[start : start + size])
            diarizer.finish()
        return time.process_time() - started


def main(kind: str, settings_json: str, *recordings: str) -> None:
    settings, audio, cpu = json.loads(settings_json), 0.0, 0.0
    for recording in recordings:
        samples = read_samples(Path(recording))
        if not audio:
            cpu_seconds(kind, samples[: WARM_UP_SECONDS * SAMPLE_RATE], settings)  # loads the models
        cpu += cpu_seconds(kind, samples, settings)
        audio += len(samples) / SAMPLE_RATE
    print(json.dumps({"audio_s": audio, "cpu_s": cpu}))


if __name__ == "__main__":
    main(*sys.argv[1:])
