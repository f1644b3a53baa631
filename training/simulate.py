"""Simulate labelled conversations among the speakers that the network never hears.

python -m training.simulate DATA OUT_FOLDER --count 16 [--conditions table]

The speakers of a conversation share its room and noise, but each was recorded on a microphone of their own. The
condition `table` takes that clue away, by giving every voice the same broad spectrum.
"""

import argparse
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from streamdiar.clock import SAMPLE_RATE
from streamdiar.results.rttm import rttm_line
from streamdiar.turns import Turn
from training.corpus import Corpus, excerpt, load_corpus, unit_level

# For each condition, the kind of noise and how many decibels it is under the speech.
NOISES = {
    "near": ("ambience", 30),
    "far": ("ambience", 15),
    "show": ("music", 18),
    "phone": ("ambience", 25),
    "table": ("ambience", 22),
}
CONDITIONS = tuple(NOISES)
SPEAKER_COUNTS = (2, 3, 4, 6, 2, 5, 9)
BACKCHANNEL_CHANCE = 0.15
OVERLAP_CHANCE = 0.2
SPECTRUM_SAMPLES = 32  # bands 500 Hz wide

type Span = tuple[int, int, int]  # first sample, end sample, speaker


def simulate(
    corpus: Corpus, condition: str, speakers: int, seconds: float, rng: np.random.Generator
) -> tuple[np.ndarray, list[Span]]:
    """One conversation. No speech is used twice, so it ends early if its voices run out."""
    names = list(corpus.voices)
    share = np.array([len(corpus.voices[name]) for name in names], float)
    voices = [corpus.voices[name] for name in rng.choice(names, speakers, replace=False, p=share / share.sum())]
    if condition == "table":
        voices = on_one_microphone(voices)
    spans = _take_turns([len(voice) for voice in voices], int(seconds * SAMPLE_RATE), rng)
    mixture = np.zeros(max(end for _, end, _ in spans) + SAMPLE_RATE)
    room = corpus.rooms[rng.integers(len(corpus.rooms))]
    for speaker, voice in enumerate(voices):
        track, used = np.zeros_like(mixture), 0
        for start, end in ((start, end) for start, end, who in spans if who == speaker):
            track[start:end] = voice[used : used + end - start] * 10 ** (rng.normal(0, 2) / 20)
            used += end - start
        mixture += track * 10 ** (rng.normal(0, 3) / 20)
    if condition in ("far", "table"):
        mixture = signal.oaconvolve(mixture, room)[: len(mixture)]
    kind, below_db = NOISES[condition]
    noise = corpus.noises[rng.choice([name for name in corpus.noises if name.startswith(kind)])]
    mixture = unit_level(mixture) + excerpt(noise, len(mixture), rng) * 10 ** (-below_db / 20)
    if condition == "phone":
        mixture = signal.sosfilt(signal.butter(8, (300, 3400), "bandpass", fs=SAMPLE_RATE, output="sos"), mixture)
    return 0.9 * mixture / np.abs(mixture).max(), spans


def on_one_microphone(voices: list[np.ndarray]) -> list[np.ndarray]:
    """Filter each voice to the average of their long-term spectra, too coarsely to move pitch or formants."""
    spectra = np.log([signal.welch(voice, nperseg=SPECTRUM_SAMPLES, detrend=False)[1] for voice in voices])
    gains, places = np.exp((spectra.mean(0) - spectra) / 2), np.linspace(0, 1, spectra.shape[1])
    filters = (signal.firwin2(4 * SPECTRUM_SAMPLES + 1, places, gain) for gain in gains)
    return [unit_level(signal.oaconvolve(voice, taps, "same")) for voice, taps in zip(voices, filters, strict=True)]


def _take_turns(available: list[int], length: int, rng: np.random.Generator) -> list[Span]:
    left, free_from = np.array(available), np.zeros(len(available), int)
    spans: list[Span] = []

    def speak(start: int, seconds: float, other_than: int) -> Span:
        share = left * (np.arange(len(left)) != other_than)
        speaker = int(rng.choice(len(left), p=share / share.sum()))
        start = max(start, int(free_from[speaker]))
        end = start + min(int(seconds * SAMPLE_RATE), int(left[speaker]))
        left[speaker] -= end - start
        free_from[speaker] = end
        spans.append((start, end, speaker))
        return spans[-1]

    end, speaker = SAMPLE_RATE // 2, -1
    while end < length and (left > SAMPLE_RATE).sum() >= 2:
        gap = -rng.uniform(0.1, 0.7) if rng.random() < OVERLAP_CHANCE else rng.exponential(0.6)
        seconds = float(np.clip(rng.lognormal(1.1, 0.8), 0.6, 20))
        start, end, speaker = speak(max(0, end + int(gap * SAMPLE_RATE)), seconds, speaker)
        if rng.random() < BACKCHANNEL_CHANCE:
            speak(int(rng.integers(start, end + 1)), rng.uniform(0.3, 1), speaker)
    return sorted(span for span in spans if span[1] > span[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder that holds voices/, noise/ and rir/")
    parser.add_argument("out", type=Path, help="folder for the FLAC and RTTM files")
    parser.add_argument("--count", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=150, help="the longest that a conversation runs")
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=CONDITIONS)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    corpus, rng = load_corpus(arguments.data, held_out=True), np.random.default_rng(arguments.seed)
    arguments.out.mkdir(parents=True, exist_ok=True)
    for index, condition, speakers in zip(range(arguments.count), cycle(arguments.conditions), cycle(SPEAKER_COUNTS)):
        samples, spans = simulate(corpus, condition, speakers, arguments.seconds, rng)
        name = f"{condition}{speakers}_{arguments.seed}_{index}"
        soundfile.write(arguments.out / f"{name}.flac", samples, SAMPLE_RATE)
        turns = (Turn(start / SAMPLE_RATE, end / SAMPLE_RATE, f"voice{who}") for start, end, who in spans)
        (arguments.out / f"{name}.rttm").write_text("".join(rttm_line(name, turn) for turn in turns))


if __name__ == "__main__":
    main()
