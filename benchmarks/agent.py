"""What a voice agent's calls cost, and whether a flush names the speaker as well as waiting does.

Each two-person call is streamed twice: once with a flush at the end of every turn, and once with none. A turn is the
speech of one person with no pause over half a second, of which some is not overlapped. It is right if `speaker_at`
gives the label that the best pairing of that run's labels with people gives its speaker. Times are CPU time.
"""

import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable
from copy import replace
from pathlib import Path

import numpy as np

from benchmarks.common import find_recordings, new_parser, print_header, print_row, run
from benchmarks.confidence import pair_labels
from benchmarks.speech import read_recording, solo_speech
from streamdiar import Diarizer, Settings, Turn, join_turns
from streamdiar.clock import SAMPLE_RATE

CALLS = ["MUL*", "SNG*", "auto_repairs_*"]
PAUSE_SECONDS = 0.5
SHORT_SECONDS = 1.0
CLIP_SAMPLES = 10 * SAMPLE_RATE

type Timings = dict[str, list[float]]


def timed[T](timings: Timings, name: str, call: Callable[[], T]) -> T:
    started = time.process_time()
    result = call()
    timings[name].append(1000 * (time.process_time() - started))
    return result


def whole_turns(reference: list[Turn]) -> list[Turn]:
    """In the order in which they end."""
    joined = join_turns(replace(turn, end=turn.end + PAUSE_SECONDS) for turn in reference)
    turns = [replace(turn, end=turn.end - PAUSE_SECONDS) for turn in joined]
    heard = (turn for turn in turns if not any(t.start < turn.start and turn.end < t.end for t in turns))
    return sorted(heard, key=lambda turn: turn.end)


def judge(
    samples: np.ndarray, reference: list[Turn], stream: Diarizer, flush: Callable[[], list[Turn]] | None
) -> list[tuple[float, bool]]:
    """Each turn's length, and whether its speaker was right."""
    pieces, answers, turns = [], [], whole_turns(reference)
    for turn in turns:
        until = turn.end + (0 if flush else stream.settings.latency)
        pieces += stream.push(samples[stream.received : round(until * SAMPLE_RATE)]).final
        pieces += flush() if flush else []
        answers.append(stream.speaker_at(turn.start, turn.end).speaker)
    person = pair_labels(reference, pieces + list(stream.flush().final))
    return [(turn.duration, person.get(said or "") == turn.speaker) for turn, said in zip(turns, answers, strict=True)]


def measure(recording: Path, settings: Settings, timings: Timings) -> dict[str, list[tuple[float, bool]]]:
    samples, reference = read_recording(recording)
    stream = Diarizer(settings=settings)
    judged = {
        "flush": judge(samples, reference, stream, lambda: list(timed(timings, "flush", stream.flush).final)),
        "wait for the latency": judge(samples, reference, Diarizer(settings=settings), None),
    }
    saved = timed(timings, "save", stream.save)
    timed(timings, "save, without audio", lambda: stream.save(audio=False))
    timed(timings, "restore", lambda: Diarizer.restore(saved, settings))
    clip = max(solo_speech(samples, reference).values(), key=len)[:CLIP_SAMPLES]
    timed(timings, "enroll, 10 s", lambda: stream.enroll("Ana", clip, SAMPLE_RATE))
    timed(timings, "skip, an hour", lambda: stream.skip(3600))
    return judged


def benchmark(arguments: Namespace) -> None:
    models = {"campplus": arguments.campplus, "builtin": "builtin"}
    timings: dict[str, Timings] = {name: defaultdict(list) for name in models}
    print_header(["Model, at the end of a turn", "Turns", "Right (%)", "Under 1 s: right (%)", "Longer: right (%)"])
    for name, model in models.items():
        recordings = find_recordings(arguments.data, arguments.recordings)
        results = [measure(path, Settings(model=model), timings[name]) for path in recordings]
        for way in results[0]:
            seconds, right = np.array([turn for result in results for turn in result[way]]).T
            shares = right, right[seconds < SHORT_SECONDS], right[seconds >= SHORT_SECONDS]
            print_row([f"{name}, {way}", str(len(right)), *(f"{100 * share.mean():.1f}" for share in shares)])
    print()
    print_header(["Call", *(f"{name}: {figure} (ms)" for name in models for figure in ("median", "95%"))])
    for call in timings["builtin"]:
        print_row([call, *(f"{ms:.1f}" for own in timings.values() for ms in np.percentile(own[call], [50, 95]))])


def main() -> None:
    parser = new_parser(__doc__)
    parser.set_defaults(recordings=CALLS)
    run(parser, benchmark)


if __name__ == "__main__":
    main()
