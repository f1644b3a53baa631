"""Equal error rate of a speaker network on the held-out speakers, by length of speech.

python -m training.verify DATA [--model PATH]

A trial compares an excerpt from the first half of a speaker's audio with one from the second half of the same or
another speaker's. Most speakers have one recording, so the two often share a microphone, as in a conversation.
"""

import argparse
from pathlib import Path

import numpy as np

from streamdiar.clock import SAMPLE_RATE
from streamdiar.frontend.features import log_mel
from streamdiar.speakers.catalogue import load_speaker_model
from streamdiar.speakers.model import SpeakerModel
from training.corpus import excerpt, load_corpus

EXCERPTS = 8
LEVEL = 0.05
SECONDS = (1, 2, 4)


def embed(model: SpeakerModel, samples: np.ndarray) -> np.ndarray:
    outputs = model.frame_outputs(log_mel(samples))[None]
    statistics = model.statistics(outputs, np.ones(outputs.shape[:2], np.float32))
    point = model.likelihood.points(model.observe(statistics, np.eye(1), np.array([len(samples) / SAMPLE_RATE])))[0]
    return point / np.linalg.norm(point)


def equal_error_rate(scores: np.ndarray, same: np.ndarray) -> float:
    same = same[np.argsort(scores)]
    missed, accepted = np.cumsum(same) / same.sum(), 1 - np.cumsum(~same) / (~same).sum()
    return float(np.maximum(missed, accepted).min())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder that holds voices/, noise/ and rir/")
    parser.add_argument("--model", default="builtin")
    arguments = parser.parse_args()
    model, voices = load_speaker_model(arguments.model, 1), load_corpus(arguments.data, held_out=True).voices.values()
    rng, owner = np.random.default_rng(0), np.repeat(np.arange(len(voices)), EXCERPTS)
    for seconds in SECONDS:
        first, second = (
            np.array(
                [embed(model, excerpt(half, seconds * SAMPLE_RATE, rng)) for half in halves for _ in range(EXCERPTS)]
            )
            for halves in zip(*(np.array_split(LEVEL * voice, 2) for voice in voices), strict=True)
        )
        rate = equal_error_rate((first @ second.T).ravel(), (owner[:, None] == owner).ravel())
        print(f"{seconds} s: {rate:.1%} equal error rate among {len(voices)} speakers")


if __name__ == "__main__":
    main()
