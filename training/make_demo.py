"""Synthesise the demo conversation and its reference turns with three Piper voices (pip install piper-tts).

python -m training.make_demo streamdiar/cli/demo.opus tests/data/demo.rttm
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice

from streamdiar.clock import SAMPLE_RATE
from streamdiar.results.rttm import rttm_line
from streamdiar.turns import Turn

VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
# Voice, seconds after the last line ends, words.
SCRIPT = [
    ("ljspeech", 0.5, "Good morning, both of you. The garden opens on Saturday, so let us see what is left to do."),
    ("john", 0.4, "The paths are finished and the benches arrived yesterday, but the pond is still losing water."),
    ("cori", 0.3, "I had a look at that last night. There is a small tear in the lining, just behind the reeds."),
    ("ljspeech", 0.4, "Can it be mended before the weekend?"),
    ("cori", 0.3, "Easily, if somebody helps me lift the stones out first. They are heavier than they look."),
    ("john", 0.2, "I can do that this afternoon. I will bring the wheelbarrow and a second pair of gloves."),
    ("ljspeech", 0.5, "Wonderful. Then I shall print the signs, and ask the baker about tea and cake for sixty."),
    ("john", 0.3, "Better make it eighty, the whole school is coming."),
    ("cori", 0.3, "In that case, we had better put a fence around the strawberries."),
]
LEVEL = 0.06
SILENCE = 0.02  # of a line's peak


def load_voice(name: str) -> PiperVoice:
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", name + suffix) for suffix in ("", ".json")))


def speak(voice: PiperVoice, words: str) -> np.ndarray:
    samples = np.concatenate([sentence.audio_float_array for sentence in voice.synthesize(words)])
    samples = soxr.resample(samples, voice.config.sample_rate, SAMPLE_RATE)
    first, last = np.flatnonzero(np.abs(samples) > SILENCE * np.abs(samples).max())[[0, -1]]
    return samples[first:last] * LEVEL / samples[first:last].std()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path, help="Ogg Opus file to write")
    parser.add_argument("rttm", type=Path, help="reference turns to write")
    arguments = parser.parse_args()
    voices = {name: load_voice(file) for name, file in VOICES.items()}
    audio, turns = np.zeros(0), []
    for name, pause, words in SCRIPT:
        line = speak(voices[name], words)
        audio = np.concatenate([audio, np.zeros(round(pause * SAMPLE_RATE)), line])
        turns.append(Turn((len(audio) - len(line)) / SAMPLE_RATE, len(audio) / SAMPLE_RATE, name))
    audio = np.pad(audio, (0, SAMPLE_RATE // 2))
    audio += np.random.default_rng(0).normal(0, LEVEL / 300, len(audio))  # no room is digitally silent
    soundfile.write(arguments.audio, audio, SAMPLE_RATE, "OPUS", format="OGG")
    arguments.rttm.write_text("".join(rttm_line("demo", turn) for turn in turns))


if __name__ == "__main__":
    main()
