"""Print who is speaking into the default microphone, until Ctrl-C: python clients/microphone.py"""

import sys

import sounddevice

from streamdiar import Diarizer, Update


def show(update: Update) -> None:
    for turn in update.final:
        print(f"{turn.start:7.2f} {turn.end:7.2f}  {turn.speaker}", flush=True)


def main() -> None:
    Diarizer()  # loads the models, and on first use downloads one, before the microphone starts to fill
    with sounddevice.InputStream(channels=1, latency="high") as microphone:
        diarizer = Diarizer(sample_rate=round(microphone.samplerate))
        print("Listening. Ctrl-C stops.", file=sys.stderr)
        try:
            while True:
                samples, overflowed = microphone.read(round(microphone.samplerate / 10))
                if overflowed:
                    print("Some audio was lost, so later times are early.", file=sys.stderr)
                show(diarizer.push(samples))
        except KeyboardInterrupt:
            show(diarizer.finish())


if __name__ == "__main__":
    main()
