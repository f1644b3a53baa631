"""One long stream of the same voices: does error, cost, memory or the number of labels grow?

The conversation is simulated: random excerpts of what each person says alone in one recording, in a random order.
Each voice has only a minute or two of speech, so the words repeat.
"""

import resource
import sys
import time
from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import soxr

from benchmarks.common import find_recordings, model_of, new_parser, print_header, print_row, run
from benchmarks.speech import read_recording, solo_speech
from streamdiar import Diarizer, Turn, join_turns
from streamdiar.clock import SAMPLE_RATE
from streamdiar.results.scoring import score

PERIOD_SECONDS = 600
HISS = 0.003  # of the speech's level


def converse(voices: list[np.ndarray], rate: int) -> Iterator[tuple[Turn, np.ndarray]]:
    """Endless turns, each with its audio and the pause after it."""
    rng, position, speaker = np.random.default_rng(0), 0, 0
    level = np.mean([voice.std() for voice in voices])
    while True:
        speaker = (speaker + rng.integers(1, len(voices))) % len(voices)
        length = min(int(rate * np.clip(rng.lognormal(1.3, 0.7), 0.8, 20)), len(voices[speaker]))
        first = rng.integers(len(voices[speaker]) - length + 1)
        audio = np.pad(voices[speaker][first : first + length], (0, int(rate * rng.exponential(0.5))))
        audio += HISS * level * rng.standard_normal(len(audio), np.float32)
        yield Turn(position / rate, (position + length) / rate, str(speaker)), audio
        position += len(audio)


def benchmark(arguments: Namespace) -> None:
    recording = find_recordings(arguments.data, arguments.recordings)[0]
    voices = [soxr.resample(v, SAMPLE_RATE, arguments.rate) for v in solo_speech(*read_recording(recording)).values()]
    diarizer, turns = Diarizer(arguments.rate, model=model_of(arguments)), converse(voices, arguments.rate)
    print(f"{len(voices)} voices of {recording.stem}, at {arguments.rate} Hz.\n")
    print_header(["Minutes", "DER", "Confusion", "Labels so far", "CPU s per audio s", "Peak memory (MB)"])
    reference: list[Turn] = []
    found: list[Turn] = []
    periods = round(arguments.hours * 3600 / PERIOD_SECONDS)
    for period in range(periods):
        span, cpu, pieces = (period * PERIOD_SECONDS, (period + 1) * PERIOD_SECONDS), 0.0, []
        while diarizer.seconds - diarizer.settings.latency < span[1]:
            turn, audio = next(turns)
            reference.append(turn)
            started = time.process_time()
            pieces += diarizer.push(audio).final
            cpu += time.process_time() - started
        found += join_turns(pieces)
        if period < 6 or period % 6 == 5:
            errors, labels = score(reference, found, spans=[span]), len({turn.speaker for turn in found})
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
            rates = (f"{100 * rate:.1f}" for rate in (errors.der, errors.rate(errors.confusion)))
            minutes = f"{span[0] // 60} to {span[1] // 60}"
            print_row([minutes, *rates, str(labels), f"{cpu / PERIOD_SECONDS:.4f}", f"{peak:.0f}"])
    whole = score(reference, found, spans=[(0, periods * PERIOD_SECONDS)])
    print(f"\nDER of the whole stream, under one pairing of labels: {100 * whole.der:.1f}")


def main() -> None:
    parser = new_parser(__doc__, model=True)
    parser.set_defaults(recordings=["near4_1"])
    parser.add_argument("--hours", type=float, default=1)
    parser.add_argument("--rate", type=int, default=44_100, metavar="HZ")
    run(parser, benchmark)


if __name__ == "__main__":
    main()
