"""CPU time beside the peers, peak memory and start-up times, as Markdown tables. For Linux and macOS.

Each row runs in its own process on one thread. Loading models and decoding audio are left out on both sides.
"""

# Nothing heavy may be imported here: on Linux, a child's peak memory starts from its parent's.
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from benchmarks.common import find_recordings, new_parser, print_header, print_row, run
from benchmarks.systems import OURS, PEERS, ROW_HELP, System, parse_system
from streamdiar import StreamdiarError

DEFAULT_ROWS = "diart senko live live:latency=1 live:latency=1,model=campplus offline offline:model=campplus"
RIVALS = {"live": "diart", "offline": "senko"}
START_UP_RUNS = 5
STREAMDIAR = (sys.executable, "-m", "streamdiar")


@dataclass(frozen=True)
class Finished:
    output: str
    wall_seconds: float
    peak_megabytes: float


def execute(*command: str | Path) -> Finished:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        messages.seek(0)
        if process.returncode:
            raise StreamdiarError(f"{messages.read()}{' '.join(map(str, command[:4]))} failed ({process.returncode})")
        return Finished(output.read(), seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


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


def describe_machine() -> str:
    if sys.platform == "darwin":
        processor = execute("sysctl", "-n", "machdep.cpu.brand_string").output.strip()
    else:
        names = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
        processor = names[0].partition(":")[2].strip() if names else platform.machine()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "onnxruntime"))
    return (
        f"{processor}, {os.cpu_count()} logical cores, {memory:.0f} GiB; "
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}, {libraries}"
    )


def benchmark(arguments: Namespace) -> None:
    recordings = find_recordings(arguments.data, arguments.recordings)
    systems = sorted(arguments.rows, key=lambda system: system.kind in OURS)  # peers first, to be compared with
    if systems[0].kind in PEERS and not arguments.peers:
        raise StreamdiarError("the peers need --peers: the environment that DATA/peers/setup.sh makes")
    print(f"{describe_machine()}. Recordings: {len(recordings)}.\n")
    print_header(["System", "Audio (s)", "CPU (s)", "CPU s per audio s", "Times cheaper", "Peak memory (MB)"])
    peer_costs: dict[str, float] = {}
    for system in systems:
        audio, cpu = time_system(system, recordings, arguments)
        cost, ratio, memory = cpu / audio, "", ""
        if system.kind in PEERS:
            peer_costs.setdefault(system.kind, cost)
        else:
            memory = f"{peak_memory(system, recordings, arguments):.0f}"
            if (rival := RIVALS[system.kind]) in peer_costs:
                ratio = f"**{peer_costs[rival] / cost:.1f}** than {rival}"
        print_row([system.name, f"{audio:.0f}", f"{cpu:.2f}", f"{cost:.4f}", ratio, memory])

    print()
    print_header(["Start-up", f"Wall time (s), median of {START_UP_RUNS}"])
    for name, options in {
        "`--help`": ["--help"],
        "Ready for audio: all of `stream -` on no input": ["stream", "-"],
    }.items():
        seconds = statistics.median(execute(*STREAMDIAR, *options).wall_seconds for _ in range(START_UP_RUNS))
        print_row([name, f"{seconds:.2f}"])


def main() -> None:
    parser = new_parser(__doc__)
    rows = [parse_system(row) for row in DEFAULT_ROWS.split()]
    parser.add_argument("--rows", nargs="+", type=parse_system, default=rows, metavar="ROW", help=ROW_HELP)
    parser.add_argument("--peers", type=Path, metavar="ENV", help="the environment that DATA/peers/setup.sh makes")
    run(parser, benchmark)


if __name__ == "__main__":
    main()
