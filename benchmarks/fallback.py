"""Is BIC's confidence true, when it stands in for the full engine and as a method of its own?

In the first row, the full engine with `builtin` hears each recording's first third, and only later turns count.
Each cell is the share of turns with the right label, by their confidence.
"""

from argparse import Namespace

import numpy as np

from benchmarks import confidence
from benchmarks.common import find_recordings, new_parser, print_header, print_row, run
from benchmarks.speech import read_recording
from streamdiar import Diarizer, Settings, join_turns


def benchmark(arguments: Namespace) -> None:
    print_header(["BIC", "Mean confidence", "Right", *confidence.COLUMNS])
    for name, settings in {"standing in": Settings(model="builtin"), "alone": Settings(method="bic")}.items():
        judged = []
        for recording in find_recordings(arguments.data, arguments.recordings):
            (samples, reference), stream = read_recording(recording), Diarizer(settings=settings)
            first = stream.push(samples[: len(samples) // 3])
            stream.fall_back(True)
            pieces = first.final + stream.push(samples[stream.received :]).final + stream.finish().final
            since = len(samples) / 3 / stream.sample_rate if settings.method == "vbhmm" else 0
            judged += confidence.judge(reference, join_turns(pieces), since)
        print_row([name, *(f"{mean:.0%}" for mean in np.mean(judged, 0)), *confidence.cells(judged)])


if __name__ == "__main__":
    run(new_parser(__doc__), benchmark)
