"""Cost beside the peers, the server's capacity, memory and start-up, against their targets. For Linux and macOS.

Each row runs in its own process on one thread. Loading models and decoding audio are left out on both sides.
The audio is a simulated conversation that nothing was tuned on, unless --recordings names others.
"""

# Nothing heavy may be imported here: on Linux, a child's peak memory starts from its parent's.
import json
import statistics
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from benchmarks.common import find_recordings, new_parser, print_header, print_row, run
from benchmarks.processes import describe_machine, execute
from benchmarks.systems import OURS, PEERS, ROW_HELP, System, parse_system
from streamdiar import StreamdiarError

TARGETS = {  # times cheaper than the rival
    parse_system("live"): 10,
    parse_system("live:latency=1"): 8,
    parse_system("live:latency=1,model=campplus"): 3,
    parse_system("offline"): 7,
    parse_system("offline:model=campplus"): 3,
}
RIVALS = {"live": "diart", "offline": "senko"}
SECONDS, SPEAKERS = 360, 8
SERVER_STREAMS = 40
START_UP_RUNS = 5
STREAMDIAR = (sys.executable, "-m", "streamdiar")


def write_conversation(path: Path, seconds: float, arguments: Namespace) -> Path:
    execute(sys.executable, "-m", "benchmarks.untuned", arguments.data, path, str(seconds), str(SPEAKERS))
    return path


def time_system(system: System, recordings: list[Path], arguments: Namespace) -> tuple[float, float]:
    """Seconds of audio, and of CPU time."""
    if system.kind in OURS:
        settings = json.dumps(system.settings(arguments.campplus))
        finished = execute(sys.executable, "-m", "benchmarks.engine", system.kind, settings, *recordings)
    else:
        runner = arguments.data / "peers" / "run_peer.py"
        latency = [f"--latency={system.latency}"] if system.latency else []
        with tempfile.TemporaryDirectory() as out:
            finished = execute(
                arguments.peers / "bin" / "python", runner, system.kind, "--out", out, *latency, *recordings
            )
    report = json.loads(finished.output.splitlines()[-1])
    return report["audio_s"], report["cpu_s"]


def peak_memory(system: System, recordings: list[Path], arguments: Namespace) -> float:
    """Of the command that users run, decoding and all."""
    options = [f"--{key.replace('_', '-')}={value}" for key, value in system.settings(arguments.campplus).items()]
    with tempfile.TemporaryDirectory() as out:
        command = "stream" if system.kind == "live" else "diarize"
        return execute(*STREAMDIAR, command, "--out", out, *options, *recordings).peak_megabytes


def print_costs(recordings: list[Path], arguments: Namespace) -> dict[str, float]:
    """Returns each peer's CPU seconds for a second of audio."""
    print_header(["System", "CPU s per audio s", "Times cheaper", "Target", "Peak memory (MB)"])
    peer_costs: dict[str, float] = {}
    for system in sorted(arguments.rows, key=lambda system: system.kind in OURS):  # peers first, to be compared with
        audio, cpu = time_system(system, recordings, arguments)
        cost, ratio, memory = cpu / audio, "", ""
        if system.kind in PEERS:
            peer_costs.setdefault(system.kind, cost)
        else:
            memory = f"{peak_memory(system, recordings, arguments):.0f}"
            if (rival := RIVALS[system.kind]) in peer_costs:
                ratio = f"**{peer_costs[rival] / cost:.1f}** than {rival}"
        print_row([system.name, f"{cost:.4f}", ratio, str(TARGETS.get(system, "")), memory])
    return peer_costs


def print_start_up() -> None:
    for name, options, target in (("`--help`", ["--help"], 0.3), ("Ready for audio", ["stream", "-"], 1.5)):
        seconds = statistics.median(execute(*STREAMDIAR, *options).wall_seconds for _ in range(START_UP_RUNS))
        print_row([f"{name}, median of {START_UP_RUNS}", f"{seconds:.2f} s", f"{target} s"])


def print_server(recording: Path, diart_cost: float | None) -> None:
    from benchmarks import server

    load = server.measure_load(server.read_pcm(recording), SERVER_STREAMS, server.new_parser().parse_args([""]))
    name = f"Server, {SERVER_STREAMS} streams on one worker"
    print_row([f"{name}: 99th-percentile lag", f"{load.lags[1]:.2f} s", "0.5 s"])
    print_row([f"{name}: steps in fallback, broken streams", f"{load.fallback_share:.1%}, {load.broken}", "none"])
    beside = f" (diart: {1 / diart_cost:.0f})" if diart_cost else ""
    print_row(["Server: streams for a core's CPU time", f"{load.streams_a_core:.0f}{beside}", str(SERVER_STREAMS)])


def benchmark(arguments: Namespace) -> None:
    if any(system.kind in PEERS for system in arguments.rows) and not arguments.peers:
        raise StreamdiarError("the peers need --peers: the environment that DATA/peers/setup.sh makes")
    with tempfile.TemporaryDirectory() as folder:
        if arguments.recordings:
            recordings = find_recordings(arguments.data, arguments.recordings)
        else:
            recordings = [write_conversation(Path(folder, "untuned.flac"), SECONDS, arguments)]
        print(f"{describe_machine()}.\n")
        peer_costs = print_costs(recordings, arguments)
        if arguments.costs_only:
            return
        print()
        print_header(["Measure", "Result", "Target"])
        print_start_up()
        long = write_conversation(Path(folder, "long.flac"), 3600 * arguments.hours, arguments)
        megabytes = peak_memory(System("live"), [long], arguments)
        print_row([f"Peak memory of `stream`, {arguments.hours:g} hours", f"{megabytes:.0f} MB", "200 MB"])
        print_server(recordings[0], peer_costs.get("diart"))


def main() -> None:
    parser = new_parser(__doc__)
    parser.set_defaults(recordings=None)
    add, rows = parser.add_argument, [*map(System, RIVALS.values()), *TARGETS]
    add("--rows", nargs="+", type=parse_system, default=rows, metavar="ROW", help=ROW_HELP)
    add("--peers", type=Path, metavar="ENV", help="the environment that DATA/peers/setup.sh makes")
    add("--hours", type=float, default=2, help="of the stream whose memory is measured (default: 2)")
    add("--costs-only", action="store_true", help="leave out start-up, the long stream and the server")
    run(parser, benchmark)


if __name__ == "__main__":
    main()
