"""How much faster `diarize --jobs N` is than one core. Run it on a quiet machine.

    python -m benchmarks.batch DATA --jobs 2

Start-up is left out: the clock runs from the first audio that any worker reports to the last result.
"""

import time
from argparse import Namespace

from benchmarks.common import find_recordings, new_parser, print_header, print_row, run
from streamdiar import Settings, StreamdiarError


def benchmark(arguments: Namespace) -> None:
    from streamdiar.batch.jobs import Job

    settings = Settings(threads=1)
    jobs = [Job(path, path.stem, settings) for path in find_recordings(arguments.data, arguments.recordings)]
    print_header(["Jobs", "Seconds", "Speed-up", "Seconds with start-up"])
    runs: dict[int, list] = {cores: [] for cores in (1, arguments.jobs)}
    for _ in range(arguments.repeats):
        for cores, own in runs.items():
            own.append(timed(jobs, cores))
    expected = runs[1][0][2]
    alone = min(seconds for seconds, _, _ in runs[1])
    for cores, own in runs.items():
        if any(results != expected for _, _, results in own):
            raise StreamdiarError(f"{cores} jobs gave other turns than one")
        seconds, whole = (min(figures[column] for figures in own) for column in (0, 1))
        print_row([str(cores), f"{seconds:.1f}", f"{alone / seconds:.2f}", f"{whole:.1f}"])


def timed(jobs: list, cores: int) -> tuple[float, float, dict]:
    from streamdiar.batch.many import run_jobs

    moments, results = [time.perf_counter()], {}
    for job, outcome in run_jobs(jobs, cores, None, lambda *_: moments.append(time.perf_counter())):
        if outcome.error:
            raise StreamdiarError(outcome.error)
        results[job.name] = outcome.result
        moments.append(time.perf_counter())
    return moments[-1] - moments[1], moments[-1] - moments[0], results


if __name__ == "__main__":
    parser = new_parser(__doc__)
    parser.set_defaults(recordings=["simulated"])
    parser.add_argument("--jobs", type=int, default=2, metavar="N", help="cores to compare with one (default: 2)")
    parser.add_argument("--repeats", type=int, default=1, metavar="N", help="the best of N is shown (default: 1)")
    run(parser, benchmark)
