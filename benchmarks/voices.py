"""Named voices: enroll from the first half of each simulated conversation, and label its second half.

Those who speak for 10 s in the first half are enrolled from those 10 s. Each conversation is run twice, with every
other one of them left out as a stranger. Shares are of single-voice speech; live names count as emitted.
"""

import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.common import find_recordings, new_parser, print_header, print_row, run
from benchmarks.engine import find_turns
from benchmarks.speech import read_recording, solo_speech, speaking, speaking_alone
from streamdiar import Turn
from streamdiar.clock import FRAME_SAMPLES, SAMPLE_RATE
from streamdiar.turns import is_anonymous

CLIP_SAMPLES = 10 * SAMPLE_RATE


def count_frames(found: list[Turn], truth: dict[str, np.ndarray], enrolled: list[str]) -> np.ndarray:
    """Of enrolled people: spoken, labelled at all, and rightly named. Of strangers: spoken, and given any name."""
    nobody = np.zeros_like(next(iter(truth.values())))
    given = speaking(found, len(nobody))
    labelled = np.any([nobody, *given.values()], 0)
    named = np.any([nobody, *(mask for name, mask in given.items() if not is_anonymous(name))], 0)
    counts = np.zeros(5)
    for person, mask in truth.items():
        if person in enrolled:
            counts[:3] += mask.sum(), labelled[mask].sum(), given.get(f"person {person}", nobody)[mask].sum()
        else:
            counts[3:] += mask.sum(), named[mask].sum()
    return counts


def benchmark(arguments: Namespace) -> None:
    counts = {kind: np.zeros(5) for kind in ("offline", "live")}
    for recording in find_recordings(arguments.data, arguments.recordings):
        samples, turns = read_recording(recording)
        frames = len(samples) // FRAME_SAMPLES
        middle = frames // 2 * FRAME_SAMPLES
        clips = {who: clip for who, clip in solo_speech(samples[:middle], turns).items() if len(clip) >= CLIP_SAMPLES}
        truth = {who: mask[frames // 2 :] for who, mask in speaking_alone(turns, frames).items()}
        for enrolled in filter(None, (list(clips)[::2], list(clips)[1::2])):
            with tempfile.TemporaryDirectory() as folder:
                (voices := Path(folder, "voices")).mkdir()
                soundfile.write(half := Path(folder, "half.wav"), samples[middle:], SAMPLE_RATE)
                for who in enrolled:
                    soundfile.write(voices / f"person {who}.wav", clips[who][:CLIP_SAMPLES], SAMPLE_RATE)
                for kind in counts:
                    counts[kind] += count_frames(find_turns(kind, half, {"voices": voices}), truth, enrolled)
    print_header(["Mode", "Enrolled: right name (%)", "Enrolled: any label (%)", "Strangers: any name (%)"])
    for kind, (spoken, labelled, right, strange, named) in counts.items():
        print_row([kind, *(f"{100 * share:.1f}" for share in (right / spoken, labelled / spoken, named / strange))])


def main() -> None:
    parser = new_parser(__doc__)
    parser.set_defaults(recordings=["simulated"])
    run(parser, benchmark)


if __name__ == "__main__":
    main()
