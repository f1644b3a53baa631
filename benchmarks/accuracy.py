"""Diarization error of streamdiar and its peers, as a Markdown table.

No collar, overlap counted, errors summed over each set's recordings. Live rows score final labels as emitted.
Our rows are means over several shifts of the audio, since a few frames can move a figure by a point.
Peers are not run: their RTTMs are read from folders named senko, diart-1s and so on.
"""

import multiprocessing
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks import confidence
from benchmarks.common import find_recordings, new_parser, print_header, print_row, run
from benchmarks.engine import find_turns
from benchmarks.speech import read_samples, read_turns
from benchmarks.systems import PEERS, ROW_HELP, System, parse_system
from streamdiar import StreamdiarError
from streamdiar.results.scoring import Errors, score

COLUMNS = ("DER", "missed", "false", "confusion", "right count")


@dataclass(frozen=True)
class Result:
    errors: Errors = Errors()
    recordings: int = 0
    well_counted: int = 0  # recordings with as many labels as speakers
    judged: tuple[tuple[float, bool], ...] = ()

    def __add__(self, other: Result) -> Result:
        return Result(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    def cells(self) -> list[str]:
        errors = self.errors
        parts = [f"{100 * errors.rate(part):.1f}" for part in (errors.missed, errors.false_alarm, errors.confusion)]
        return [f"**{100 * errors.der:.1f}**", *parts, f"{100 * self.well_counted / self.recordings:.0f}"]


def stored_folder(peer: System, arguments: Namespace) -> Path | None:
    name = peer.kind + (f"-{peer.latency:g}s" if peer.latency else "")
    roots = [*arguments.peer_outputs, arguments.data / "peers" / "outputs"]
    return next((root / name for root in roots if (root / name).is_dir()), None)


def evaluate(system: System, arguments: Namespace, recording: Path, shift: int) -> Result:
    if system.kind not in PEERS:
        found = find_turns(system.kind, read_samples(recording), system.settings(arguments.campplus), shift)
    elif folder := stored_folder(system, arguments):
        found = read_turns(folder / f"{recording.stem}.rttm")
    else:
        raise StreamdiarError(f"there are no stored RTTMs of {system.name}; name their parent with --peer-outputs")
    reference = read_turns(recording.with_suffix(".rttm"))
    surplus = len({turn.speaker for turn in found}) - len({turn.speaker for turn in reference})
    return Result(score(reference, found), 1, int(surplus == 0), tuple(confidence.judge(reference, found)))


def default_rows(arguments: Namespace) -> list[System]:
    modes = [*(f"live:latency={latency}," for latency in arguments.latencies), "offline:"]
    ours = [f"{mode}model={model}" for model in ("campplus", "builtin") for mode in modes]
    peers = [f"diart:latency={latency}" for latency in arguments.latencies] + ["senko"]
    return [*map(parse_system, ours), *(peer for peer in map(parse_system, peers) if stored_folder(peer, arguments))]


def plot(results: dict[System, dict[str, Result]], sets: list[str], path: Path) -> None:
    """DER against latency, with offline systems as level lines."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5 * len(sets), 4.2), layout="constrained")
    latencies = sorted({system.latency for system in results if system.latency})
    panels = figure.subplots(1, len(sets), sharey=True, squeeze=False)[0]
    for panel, name in zip(panels, sets, strict=True):
        for index, family in enumerate(dict.fromkeys(system.family for system in results)):
            points = [(s.latency or 0, 100 * r[name].errors.der) for s, r in results.items() if s.family == family]
            if points[0][0]:
                panel.plot(*zip(*sorted(points), strict=True), "o-", color=f"C{index}", label=family)
            else:
                panel.axhline(points[0][1], linestyle="--", color=f"C{index}", label=family)
        panel.set(title=f"{name} recordings", xlabel="latency (s)", xscale="log")
        panel.set_xticks(latencies, [f"{latency:g}" for latency in latencies])
        panel.minorticks_off()
        panel.grid(alpha=0.3)
    worst = max(result.errors.der for row in results.values() for result in row.values())
    panels[0].set(ylabel="DER (%)", ylim=(0, 110 * worst))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(sets) + 1)
    figure.savefig(path)


def benchmark(arguments: Namespace) -> None:
    if arguments.plot and not find_spec("matplotlib"):
        raise StreamdiarError("--plot needs matplotlib: pip install matplotlib")
    if min(arguments.jobs, arguments.shifts) < 1:
        raise StreamdiarError("--jobs and --shifts must be at least 1")
    recordings = find_recordings(arguments.data, arguments.recordings)
    folders = [recording.parent.name for recording in recordings]
    sets = list(dict.fromkeys(folders))
    print("Percentages. Recordings: " + ", ".join(f"{folders.count(name)} {name}" for name in sets) + ".\n")
    print_header(["System", "Set", *COLUMNS])
    results: dict[System, dict[str, Result]] = {}
    with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool:
        for system in arguments.rows or default_rows(arguments):
            results[system] = totals = dict.fromkeys(sets, Result())
            for shift in range(1 if system.kind in PEERS else arguments.shifts):
                found = pool.map(partial(evaluate, system, arguments, shift=shift), recordings)
                for name, result in zip(folders, found, strict=True):
                    totals[name] += result
            for name, total in totals.items():
                print_row([system.name, name, *total.cells()])
    print("\nTurns with the right label, by their confidence.\n")
    print_header(["System", *confidence.COLUMNS])
    for system, totals in results.items():
        if system.kind not in PEERS:
            print_row([system.name, *confidence.cells(list(sum(totals.values(), Result()).judged))])
    if arguments.plot:
        plot(results, sets, arguments.plot)


def main() -> None:
    parser = new_parser(__doc__)
    add = parser.add_argument
    rows = parser.add_mutually_exclusive_group().add_argument
    rows("--rows", nargs="+", type=parse_system, metavar="ROW", help=ROW_HELP)
    rows("--latencies", nargs="+", type=float, default=[0.5, 1, 2, 5], metavar="S", help="of the default live rows")
    add("--peer-outputs", nargs="+", type=Path, default=[], metavar="DIR", help="tried before DATA/peers/outputs")
    add("--shifts", type=int, default=3, metavar="N", help="runs of each recording (default: 3)")
    add("--jobs", type=int, default=1, metavar="N", help="recordings to run at once")
    add("--plot", type=Path, metavar="FILE", help="also draw DER against latency, as SVG or PNG")
    run(parser, benchmark)


if __name__ == "__main__":
    main()
