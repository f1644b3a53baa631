"""Running streams and questioning their turns."""

import multiprocessing
import re
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from streamdiar import Diarizer, join_turns
from streamdiar.results.scoring import score

RATE = 16_000
ROOT = Path(__file__).resolve().parent.parent
DEMO_AUDIO = ROOT / "streamdiar" / "cli" / "demo.opus"
DEMO_RTTM = ROOT / "tests" / "data" / "demo.rttm"


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def cut(samples, start, end, rate=RATE):
    return samples[round(start * rate) : round(end * rate)]


def stream(chunks, rate=RATE, **settings):
    """Every update of a stream that is given these chunks, the last being that of `finish`."""
    diarizer = Diarizer(rate, **settings)
    return [*map(diarizer.push, chunks), diarizer.finish()]


def final_pieces(updates):
    return [piece for update in updates for piece in update.final]


def live_turns(samples, rate=RATE, **settings):
    """Whole turns of final labels as emitted, with no alias applied."""
    return join_turns(final_pieces(stream([samples], rate, **settings)))


def labels(turns):
    return {turn.speaker for turn in turns}


def talk_time(turns, start, end):
    """The seconds that each label has between two times."""
    seconds = Counter()
    for turn in turns:
        seconds[turn.speaker] += max(0, min(turn.end, end) - max(turn.start, start))
    return +seconds


def main_label(turns, start, end):
    return talk_time(turns, start, end).most_common(1)[0][0]


def confusion(reference, turns):
    errors = score(reference, turns)
    return errors.rate(errors.confusion)


def in_new_process(function, *arguments):
    """Call a function where no model is loaded yet, and strings hash differently."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
