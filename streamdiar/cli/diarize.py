"""streamdiar diarize"""

from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing

from streamdiar.audio.folders import find_recordings, name_recordings
from streamdiar.batch.jobs import Job, Outcome
from streamdiar.batch.many import run_jobs, size_of
from streamdiar.cli.engine_options import settings_from
from streamdiar.cli.messages import FAILED, printable, say
from streamdiar.cli.outputs import Destination
from streamdiar.cli.progress import progress_bar
from streamdiar.errors import StreamdiarError
from streamdiar.results.display import clock, counted
from streamdiar.results.result import Result


def run(arguments: Namespace) -> int:
    destination = Destination.chosen(arguments)
    jobs = _plan(arguments, destination)
    failures = 0
    with progress_bar() as show:
        meter = _Meter(jobs, show)
        with closing(run_jobs(jobs, arguments.jobs, arguments.scheduler, meter.advance)) as outcomes:
            finished = meter.count(outcomes)
            for number, (job, outcome) in enumerate(finished if arguments.out else _in_order(jobs, finished), 1):
                try:
                    result = _deliver(job, outcome, destination)
                except StreamdiarError as error:
                    say(str(error))
                    failures += 1
                    continue
                if not destination.suffixes:
                    _print_summary(result)
                elif len(jobs) > 1:
                    renamed = f" (written as {job.name})" if job.name != job.path.stem else ""
                    say(f"[{number}/{len(jobs)}] {job.path}: {_headline(result)}{renamed}")
    if failures and len(jobs) > 1:
        say(f"{failures} of {len(jobs)} recordings failed")
    return FAILED if failures else 0


def _plan(arguments: Namespace, destination: Destination) -> list[Job]:
    settings = settings_from(arguments)
    if arguments.skip_existing and not arguments.out:
        raise StreamdiarError("--skip-existing needs --out, where it looks for results")
    paths = find_recordings(arguments.audio, filter(None, (getattr(arguments, "voices", None), arguments.save_voices)))
    names = name_recordings(paths)
    destination.prepare(names, paths)
    formats = tuple(destination.suffixes)
    jobs = [
        Job(path, name, settings, arguments.separate_channels, arguments.track, formats, bool(destination.voices))
        for path, name in zip(paths, names, strict=True)
        if not (arguments.skip_existing and destination.has_finished(name, path))
    ]
    if len(jobs) < len(paths):
        say(f"kept the finished results of {counted(len(paths) - len(jobs), 'recording')}")
    return jobs


def _deliver(job: Job, outcome: Outcome, destination: Destination) -> Result:
    for warning in outcome.warnings:
        say(f"warning: {warning}")
    if outcome.result is None:
        raise StreamdiarError(outcome.error)
    destination.save_voices(job.name, outcome.clips)
    destination.note(job.name, None)
    for form, content in outcome.files.items():
        destination.write(job.name, form, content)
    destination.note(job.name, outcome.fingerprint)
    return outcome.result


class _Meter:
    """The share of a batch that is done."""

    def __init__(self, jobs: Sequence[Job], show: Callable[[float, str], None]) -> None:
        self._sizes, self._show = {job.name: size_of(job) for job in jobs}, show
        self._shares = dict.fromkeys(self._sizes, 0.0)
        self._total, self._done, self._finished = sum(self._sizes.values()), 0.0, 0

    def advance(self, job: Job, share: float) -> None:
        self._done += (share - self._shares[job.name]) * self._sizes[job.name]
        self._shares[job.name] = share
        caption = f"{self._finished} of {len(self._sizes)} recordings" if len(self._sizes) > 1 else job.name
        self._show(self._done / self._total, caption)

    def count(self, outcomes: Iterable[tuple[Job, Outcome]]) -> Iterator[tuple[Job, Outcome]]:
        for job, outcome in outcomes:
            self._finished += 1
            self.advance(job, 1)
            yield job, outcome


def _in_order(jobs: Sequence[Job], finished: Iterable[tuple[Job, Outcome]]) -> Iterator[tuple[Job, Outcome]]:
    """Standard output is the same for any number of cores."""
    early: dict[str, Outcome] = {}
    given = 0
    for job, outcome in finished:
        early[job.name] = outcome
        while given < len(jobs) and jobs[given].name in early:
            yield jobs[given], early.pop(jobs[given].name)
            given += 1


def _headline(result: Result) -> str:
    return f"{counted(len(result.speakers), 'speaker')} in {clock(round(result.duration))}"


def _print_summary(result: Result) -> None:
    """The turns, and then the talk time, where it stays in sight."""
    talk_time = result.talk_time
    width = max((len(printable(speaker)) for speaker in talk_time), default=0)
    times = [f"{clock(time)}.{int(time * 10) % 10}" for turn in result for time in (turn.start, turn.end)]
    time_width = max(map(len, times), default=0)
    for start, end, turn in zip(times[::2], times[1::2], result, strict=True):
        print(f"  {start:>{time_width}}  {end:>{time_width}}  {printable(turn.speaker)}")
    print(f"{printable(result.name)}: {_headline(result)}")
    for speaker, seconds in talk_time.items():
        print(f"  {printable(speaker):{width}}  {clock(round(seconds)):>7}  {seconds / sum(talk_time.values()):4.0%}")
