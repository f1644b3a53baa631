"""Live captions with speakers, from the microphone or a file. Whisper hears the words, and streamdiar who says them.

pip install ".[transcribe]"
python clients/captions.py [AUDIO] [--whisper NAME_OR_FOLDER]
"""

import queue
from argparse import ArgumentParser
from collections import deque
from contextlib import suppress

import numpy as np
import soundfile
import soxr
from faster_whisper import WhisperModel

from streamdiar import Diarizer, join_turns

RATE = 16_000
SHORTEST_SECONDS, LONGEST_SECONDS = 3, 20  # of a phrase
PAUSE_SECONDS = 1


def microphone():
    import sounddevice  # needs PortAudio, which a file does not

    chunks = queue.SimpleQueue()  # holds the audio that arrives while Whisper works
    with sounddevice.InputStream(RATE, RATE // 10, channels=1, callback=lambda data, *_: chunks.put(data[:, 0].copy())):
        while True:
            yield chunks.get()


def recording(path):
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    samples = soxr.resample(samples.mean(1), rate, RATE)
    return np.split(samples, range(RATE // 10, len(samples), RATE // 10))


class Captions:
    def __init__(self, whisper):
        self.recogniser = WhisperModel(whisper, "cpu", compute_type="int8")
        self.diarizer = Diarizer(RATE, latency=1.0)
        self.audio, self.start = np.zeros(0, np.float32), 0.0  # what Whisper has yet to hear, and its time
        self.final = []  # the turns in that audio
        self.words = deque()  # (start, end, text), each waiting for its speaker to be final
        self.speaker = None

    def push(self, chunk):
        update = self.diarizer.push(chunk)
        self.audio, self.final = np.append(self.audio, chunk), [*self.final, *update.final]
        turns, now = join_turns([*self.final, *update.pending]), self.start + len(self.audio) / RATE
        # Cut between turns, so that no word is halved.
        quiet = not turns or now - max(turn.end for turn in turns) > PAUSE_SECONDS
        cut = now - PAUSE_SECONDS if quiet else now if now - self.start > LONGEST_SECONDS else turns[-1].start - 0.1
        if cut - self.start > SHORTEST_SECONDS or (quiet and turns):
            self.recognise(cut, turns)
        self.show()

    def finish(self):
        self.recognise(self.start + len(self.audio) / RATE, [*self.final, *self.diarizer.finish().final])
        self.show()
        print()

    def recognise(self, until, turns):
        phrase, self.audio = np.split(self.audio, [max(0, round((until - self.start) * RATE))])
        if len(phrase) and any(turn.start < until for turn in turns):  # Whisper makes up words for silence
            for segment in self.recogniser.transcribe(phrase, beam_size=1, word_timestamps=True)[0]:
                self.words += ((self.start + w.start, self.start + max(w.start, w.end), w.word) for w in segment.words)
        self.start += len(phrase) / RATE
        self.final = [turn for turn in self.final if turn.end > until]

    def show(self):
        while self.words and (said := self.diarizer.speaker_at(*self.words[0][:2])).is_final:
            if said.speaker not in (None, self.speaker):
                self.speaker = said.speaker
                print(f"\n{self.speaker}:", end="")
            print(self.words.popleft()[2], end="", flush=True)


if __name__ == "__main__":
    parser = ArgumentParser(description="Live captions with speakers.")
    parser.add_argument("audio", nargs="?", help="a file, in place of the microphone")
    parser.add_argument("--whisper", default="tiny", help="a model of faster-whisper's, or its folder")
    arguments = parser.parse_args()
    captions = Captions(arguments.whisper)
    with suppress(KeyboardInterrupt):
        for chunk in recording(arguments.audio) if arguments.audio else microphone():
            captions.push(chunk)
    captions.finish()
