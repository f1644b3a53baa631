"""Cost beside the peers and in silence, the gain from a second core, the server's capacity, start-up and memory.

A cost is the CPU time of the whole command on one thread, on a six-minute FLAC file, less the same on one second.
The audio is a simulated conversation that nothing was tuned on. The peers run on the same file, and are timed without
loading or decoding, which favours them. For Linux and macOS.
"""

# Nothing heavy may be imported here: on Linux, a child's peak memory starts from its parent's.
import json
import statistics
import sys
import tempfile
from argparse import Namespace
from functools import cache
from pathlib import Path

from benchmarks.common import new_parser, print_header, print_row, run
from benchmarks.processes import Finished, describe_machine, execute
from benchmarks.systems import System, parse_system
from streamdiar import StreamdiarError

LIVE, OFFLINE = parse_system("live:model=campplus"), parse_system("offline:model=campplus")
TIMES_CHEAPER = {
    LIVE: 8,
    parse_system("live:model=campplus,latency=1"): 5.5,
    parse_system("live:model=builtin"): 15,
    OFFLINE: 6,
    parse_system("offline:model=builtin"): 12,
}
STREAMS_A_CORE = {"campplus": 45, "builtin": 90}
RIVALS = {"live": "diart", "offline": "senko"}
STREAMDIAR = (sys.executable, "-m", "streamdiar")
START_UP_RUNS = 5


class Bench:
    """Makes each audio file and takes each cost once."""

    def __init__(self, arguments: Namespace, folder: Path) -> None:
        self.arguments, self._folder = arguments, folder
        self.cost, self.peer_cost = cache(self._cost), cache(self._peer_cost)
        self.short, self.long = arguments.seconds, 3600 * arguments.hours

    def audio(self, sound: str, seconds: float) -> Path:
        path = self._folder / f"{sound}-{seconds:g}.flac"
        if not path.exists():
            execute(sys.executable, "-m", "benchmarks.untuned", self.arguments.data, path, sound, str(seconds))
        return path

    def command(self, system: System, source: Path | str, threads: int = 1) -> Finished:
        options = [f"--{key}={value}" for key, value in system.settings(self.arguments.campplus).items()]
        with tempfile.TemporaryDirectory() as out:  # a new one, or `diarize` would skip what it has done before
            name = "stream" if system.kind == "live" else "diarize"
            return execute(*STREAMDIAR, name, f"--threads={threads}", f"--out={out}", *options, source)

    def _cost(self, system: System, sound: str, seconds: float) -> float:
        """CPU seconds for a second of audio."""
        files = self.audio("talk", 1), self.audio(sound, seconds)
        self.command(system, files[0])  # fills the caches
        runs = range(self.arguments.repeats if seconds <= self.short else 1)
        start, whole = (statistics.median(self.command(system, file).cpu_seconds for _ in runs) for file in files)
        return (whole - start) / (seconds - 1)

    def _peer_cost(self, peer: str) -> float:
        runner = self.arguments.peers / "bin" / "python", self.arguments.data / "peers" / "run_peer.py"
        finished = execute(*runner, peer, "--out", self._folder / peer, self.audio("talk", self.short))
        report = json.loads(finished.output.splitlines()[-1])
        return float(report["cpu_s"] / report["audio_s"])


def name_of(system: System) -> str:
    return system.name.removeprefix("streamdiar ").replace("model=", "").capitalize().replace("campplus", "CAM++")


def print_costs(bench: Bench) -> None:
    for system, target in TIMES_CHEAPER.items():
        peer = RIVALS[system.kind]
        theirs, ours = bench.peer_cost(peer), bench.cost(system, "talk", bench.short)
        detail = f"{1000 * ours:.1f} against {1000 * theirs:.0f} ms for each second"
        print_row([f"{name_of(system)}: times cheaper than {peer}", f"**{theirs / ours:.1f}**", f"{target}", detail])


def print_silence(bench: Bench) -> None:
    for sound in ("silence", "room-tone"):
        for system in TIMES_CHEAPER:
            cost, talk = bench.cost(system, sound, bench.long), bench.cost(system, "talk", bench.short)
            name = f"{name_of(system)}: {sound.replace('-', ' ')}, as a share of talk"
            print_row([name, f"**{cost / talk:.0%}**", "20%", f"{1000 * cost:.1f} ms for each second"])


def print_cores(bench: Bench) -> None:
    bench.command(OFFLINE, bench.audio("talk", 1))
    one, two = (bench.command(OFFLINE, bench.audio("talk", bench.long), cores).wall_seconds for cores in (1, 2))
    name = f"{name_of(OFFLINE)}: {bench.long / 60:g} minutes on two cores, times as fast"
    print_row([name, f"**{one / two:.2f}**", "1.7", f"{two:.1f} against {one:.1f} s by the clock"])


def print_start_up(bench: Bench) -> None:
    for name, start, target in (
        ("`--help`", lambda: execute(*STREAMDIAR, "--help"), 0.3),
        (f"{name_of(LIVE)}: ready for audio", lambda: bench.command(LIVE, bench.audio("talk", 1)), 1.5),
    ):
        seconds = statistics.median(start().wall_seconds for _ in range(START_UP_RUNS))
        print_row([name, f"**{seconds:.2f} s**", f"{target} s", f"median of {START_UP_RUNS} whole commands"])


def print_memory(bench: Bench) -> None:
    bench.command(LIVE, bench.audio("talk", 1))
    megabytes = bench.command(LIVE, bench.audio("talk", 2 * bench.long)).peak_megabytes
    print_row([f"{name_of(LIVE)}: peak memory", f"**{megabytes:.0f} MB**", "250 MB", f"{bench.long / 30:g} minutes"])


def print_server(bench: Bench) -> None:
    from benchmarks import server

    audio, options = server.read_pcm(bench.audio("talk", bench.short)), server.new_parser().parse_args([""])
    options.seconds = min(options.seconds, bench.short / 2)
    for name, target in STREAMS_A_CORE.items():
        model = str(bench.arguments.campplus) if name == "campplus" else name
        # Well under its capacity: an overloaded server falls back to a cheaper engine, which would flatter it.
        streams = max(1, round(server.estimate_capacity(audio, options, model) / 2))
        load = server.measure_load(audio, streams, options, model)
        detail = f"at {streams} streams: {load.fallback_share:.0%} in fallback, {load.broken} broken"
        title = f"Server, {name.replace('campplus', 'CAM++')}: streams for one core"
        print_row([title, f"**{load.streams_a_core:.0f}**", str(target), detail])


# The server comes last, because its imports are heavy.
PARTS = {
    "costs": print_costs,
    "silence": print_silence,
    "cores": print_cores,
    "start-up": print_start_up,
    "memory": print_memory,
    "server": print_server,
}


def benchmark(arguments: Namespace) -> None:
    if "costs" in arguments.parts and not arguments.peers:
        raise StreamdiarError("the costs need --peers: the environment that DATA/peers/setup.sh makes")
    if min(arguments.seconds, 3600 * arguments.hours) <= 1 or arguments.repeats < 1:
        raise StreamdiarError("the audio must be longer than a second, and --repeats at least 1")
    print(f"{describe_machine()}.\n")
    print_header(["Measure", "Result", "Target", "From"])
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments, Path(folder))
        for name, print_part in PARTS.items():
            if name in arguments.parts:
                print_part(bench)


def main() -> None:
    parser = new_parser(__doc__, recordings=False)
    add = parser.add_argument
    add("--peers", type=Path, metavar="ENV", help="the environment that DATA/peers/setup.sh makes")
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default: all")
    add("--seconds", type=float, default=360, help="of the file that costs are taken on (default: 360)")
    add("--hours", type=float, default=1, help="of the long files; twice that for memory (default: 1)")
    add("--repeats", type=int, default=3, metavar="N", help="a cost is the median of so many runs (default: 3)")
    run(parser, benchmark)


if __name__ == "__main__":
    main()
