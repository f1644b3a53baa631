"""Named voices: enroll from the first half of each conversation, and label its second half.

Those who speak for 10 s in the first half are enrolled from those 10 s. Anyone else is a stranger. The absent people
are held-out training speakers. Shares are of single-voice speech; live names count as emitted.
"""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Container
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import find_recordings, model_of, new_parser, print_header, print_row, run
from benchmarks.engine import find_turns
from benchmarks.speech import read_recording, solo_speech, speaking, speaking_alone
from streamdiar import Turn
from streamdiar.clock import FRAME_SAMPLES, SAMPLE_RATE
from streamdiar.turns import is_anonymous
from training.corpus import load_corpus
from training.verify import LEVEL

CLIP_SAMPLES = 10 * SAMPLE_RATE
ABSENT = 60


def count_frames(found: list[Turn], truth: dict[str, np.ndarray], enrolled: Container[str]) -> np.ndarray:
    """Of enrolled people: spoken, labelled at all, and rightly named. Of strangers: spoken, and given any name."""
    nobody = np.zeros_like(next(iter(truth.values())))
    given = speaking(found, len(nobody))
    labelled = np.any([nobody, *given.values()], 0)
    named = np.any([nobody, *(mask for name, mask in given.items() if not is_anonymous(name))], 0)
    counts = np.zeros(5)
    for person, mask in truth.items():
        if person in enrolled:
            counts[:3] += mask.sum(), labelled[mask].sum(), given.get(person, nobody)[mask].sum()
        else:
            counts[3:] += mask.sum(), named[mask].sum()
    return counts


def absent_voices(data: Path) -> dict[str, tuple[np.ndarray, int]]:
    voices = list(load_corpus(data / "train", held_out=True).voices.items())[:ABSENT]
    return {name: (LEVEL * samples[:CLIP_SAMPLES], SAMPLE_RATE) for name, samples in voices}


def benchmark(arguments: Namespace) -> None:
    counts: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros(5))
    absent, model = absent_voices(arguments.data), model_of(arguments)
    for recording in find_recordings(arguments.data, arguments.recordings):
        samples, turns = read_recording(recording)
        frames = len(samples) // FRAME_SAMPLES
        middle = frames // 2 * FRAME_SAMPLES
        clips = [
            (f"person {who}", (clip[:CLIP_SAMPLES], SAMPLE_RATE))
            for who, clip in solo_speech(samples[:middle], turns).items()
            if len(clip) >= CLIP_SAMPLES
        ]
        truth = {f"person {who}": mask[frames // 2 :] for who, mask in speaking_alone(turns, frames).items()}
        cases = [("everyone", dict(clips)), ("every other one", dict(clips[::2])), (f"{ABSENT} absent people", absent)]
        for (case, voices), kind in product(cases, ("offline", "live")):
            if voices:
                found = find_turns(kind, samples[middle:], {"voices": voices, "model": model})
                counts[case, kind] += count_frames(found, truth, voices)
    print_header(["Enrolled", "Mode", "Enrolled: right name", "Enrolled: any label", "Strangers: any name"])
    for titles, (spoken, labelled, right, strange, named) in counts.items():
        shares = (right, spoken), (labelled, spoken), (named, strange)
        print_row([*titles, *(f"{part / whole:.1%}" if whole else "" for part, whole in shares)])


def main() -> None:
    parser = new_parser(__doc__, model=True)
    parser.set_defaults(recordings=["simulated"])
    run(parser, benchmark)


if __name__ == "__main__":
    main()
