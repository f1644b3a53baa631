"""Load on a real server over loopback: python -m benchmarks.server AUDIO

For each model, one recording at full speed estimates the capacity. Then live clients play AUDIO in a loop, each from
another place, at shares of that capacity. Lag is from the sending of a step's last audio to its update's arrival, and
adds to the latency. The clients need a core of their own. With --soak, clients come, go, stall and vanish instead.
"""

import asyncio
import json
import random
import re
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from bisect import bisect_left
from collections import Counter
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np
import psutil
from websockets import ConnectionClosed
from websockets.asyncio.client import connect

from benchmarks.common import print_header, print_row
from streamdiar import Settings, StreamdiarError
from streamdiar.audio.intake import Intake
from streamdiar.audio.sources import open_file
from streamdiar.clock import FRAME_RATE, RESAMPLER_DELAY_FRAMES, SAMPLE_RATE
from streamdiar.server.client import Client
from streamdiar.server.protocol import PATH

BYTES_A_SECOND = 2 * SAMPLE_RATE
CHUNKS_A_SECOND = 10
SOAK_IDLE_SECONDS = 10


@dataclass
class Server:
    url: str
    process: psutil.Process

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children()]

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.family())

    def megabytes(self) -> float:
        return sum(process.memory_info().rss for process in self.family()) / 1e6


@dataclass
class Tally:
    lags: list[float] = field(default_factory=list)
    late_lags: list[float] = field(default_factory=list)  # in the last quarter of each stream
    in_fallback: int = 0
    faults: int = 0


@dataclass(frozen=True)
class Load:
    streams_a_core: float
    idle_megabytes: float
    stream_megabytes: float
    lags: list[float]  # the median, the 99th percentile, the worst, and the worst in the last quarter
    fallback_share: float
    broken: int

    def cells(self) -> list[str]:
        costs = f"{self.streams_a_core:.1f}", f"{self.idle_megabytes:.0f}", f"{self.stream_megabytes:.1f}"
        return [*costs, *(f"{1000 * lag:.0f}" for lag in self.lags), f"{self.fallback_share:.0%}", str(self.broken)]


@contextmanager
def serve(*options: object) -> Generator[Server]:
    command = [sys.executable, "-m", "streamdiar", "serve", "--port", "0", "--max-streams", "10000", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            if not (address := re.search(r"ws://[^/]+", line := process.stderr.readline())):
                raise StreamdiarError(f"the server did not start: {line.strip()}")
            yield Server(address[0], psutil.Process(process.pid))
        finally:
            process.terminate()
            sys.stderr.write(process.stderr.read().replace("streamdiar: stopped\n", ""))


def read_pcm(path: Path) -> bytes:
    with open_file(path) as source:
        samples = np.concatenate(list(Intake(source.rate, SAMPLE_RATE).read(source.chunks)))
    return (32767 * samples.clip(-1, 1)).astype("<i2").tobytes()


def chunks(audio: bytes, seconds: float, chance: random.Random) -> Iterator[bytes]:
    size = BYTES_A_SECOND // CHUNKS_A_SECOND
    whole = len(audio) // size
    first = chance.randrange(whole)
    for number in range(first, first + round(seconds * CHUNKS_A_SECOND)):
        start = number % whole * size
        yield audio[start : start + size]


async def paced(pieces: Iterator[bytes], sent_at: list[float]) -> AsyncGenerator[bytes]:
    """Times are those at which the audio was due, so that a slow client cannot hide lag."""
    start = time.monotonic()
    for number, piece in enumerate(pieces, 1):
        sent_at.append(start + number / CHUNKS_A_SECOND)
        await asyncio.sleep(sent_at[-1] - time.monotonic())
        yield piece


async def live_client(url: str, audio: bytes, arguments: Namespace, seed: int, tally: Tally) -> None:
    chance, sent_at, states = random.Random(seed), list[float](), list[str]()
    await asyncio.sleep(chance.uniform(0, 5))  # so that neither steps nor checkpoints coincide
    client = Client(url, latency=arguments.latency, on_state=states.append)
    step, steps = Settings(latency=arguments.latency).timing.step, count(1)
    ends = range(0, round(arguments.seconds * FRAME_RATE) + 1, FRAME_RATE // CHUNKS_A_SECOND)[1:]
    try:
        async for update in client.stream(paced(chunks(audio, arguments.seconds, chance), sent_at)):
            last_chunk = min(bisect_left(ends, next(steps) * step + RESAMPLER_DELAY_FRAMES), len(ends) - 1)
            tally.lags.append(time.monotonic() - sent_at[last_chunk])
            tally.late_lags += tally.lags[-1:] * (last_chunk >= 0.75 * len(ends))
            tally.in_fallback += update.fallback
    except StreamdiarError as error:
        print(error, file=sys.stderr)
    tally.faults += client.summary is None or states != ["connected"]


async def recording(url: str, audio: bytes, seconds: float, latency: float, seed: int = 0) -> None:
    client = Client(url, live=False, latency=latency)
    async for _ in client.stream(chunks(audio, seconds, random.Random(seed))):
        pass


async def load(server: Server, audio: bytes, streams: int, arguments: Namespace) -> Load:
    await recording(server.url, audio, 15, arguments.latency)  # the networks' buffers are not any stream's
    tally, idle, cpu = Tally(), server.megabytes(), server.cpu_seconds()
    clients = asyncio.gather(*(live_client(server.url, audio, arguments, seed, tally) for seed in range(streams)))
    peak = idle
    while not clients.done():
        peak = max(peak, server.megabytes())
        await asyncio.wait([clients], timeout=0.5)
    await clients
    return Load(
        streams_a_core=streams * arguments.seconds / (server.cpu_seconds() - cpu),
        idle_megabytes=idle,
        stream_megabytes=(peak - idle) / streams,
        lags=[*np.percentile(tally.lags, [50, 99, 100]), max(tally.late_lags, default=np.nan)],
        fallback_share=tally.in_fallback / len(tally.lags),
        broken=tally.faults,
    )


def measure_load(audio: bytes, streams: int, arguments: Namespace, model: str = "builtin") -> Load:
    with serve("--workers", arguments.workers, "--model", model) as server:
        return asyncio.run(load(server, audio, streams, arguments))


def estimate_capacity(audio: bytes, arguments: Namespace, model: str) -> float:
    with serve("--model", model) as server:
        before = server.cpu_seconds()
        asyncio.run(recording(server.url, audio, arguments.seconds, arguments.latency))
        return arguments.workers * arguments.seconds / (server.cpu_seconds() - before)


def measure(audio: bytes, arguments: Namespace) -> None:
    costs = ["Streams a core", "Idle MB", "MB a stream"]
    lags = ["Median lag (ms)", "99th", "Worst", "Worst in last quarter"]
    print_header(["Model", "Load", "Streams", *costs, *lags, "In fallback", "Broken"])
    for model in arguments.models:
        capacity = estimate_capacity(audio, arguments, model)
        for share in arguments.loads:
            streams = max(1, round(share * capacity))
            cells = measure_load(audio, streams, arguments, model).cells()
            print_row([Path(model).stem, f"{share:.0%}", str(streams), *cells])


async def visit(url: str, audio: bytes, habit: str, chance: random.Random) -> None:
    seconds = chance.uniform(2, 20)
    if habit == "recording":
        return await recording(url, audio, seconds, chance.choice([1, 2]), chance.randrange(1000))
    pieces = paced(chunks(audio, seconds, chance), [])
    if habit == "live":
        async for _ in Client(url).stream(pieces):
            pass
        return None
    with suppress(ConnectionClosed):
        async with connect(f"{url}{PATH}?checkpoint_every=1", max_size=None, max_queue=1, ping_interval=None) as socket:
            async for piece in pieces:  # none of these reads what it is sent
                await socket.send(piece)
            if habit == "garbles":
                await socket.send(json.dumps({"type": "nonsense"}))
            if habit == "stalls":
                await asyncio.sleep(2 * SOAK_IDLE_SECONDS)
            socket.transport.abort()
    return None


async def soak(server: Server, audio: bytes, arguments: Namespace) -> None:
    visits: Counter[str] = Counter()

    async def visitor(chance: random.Random, until: float) -> None:
        while time.monotonic() < until:
            habit = chance.choice(["live", "recording", "stalls", "vanishes", "garbles"])
            await visit(server.url, audio, habit, chance)
            visits[habit] += 1

    def report(moment: str) -> None:
        family = server.family()
        threads = sum(process.num_threads() for process in family)
        files = sum(process.num_handles() if psutil.WINDOWS else process.num_fds() for process in family)
        print_row([moment, str(visits.total()), f"{server.megabytes():.0f}", str(threads), str(files)])

    print_header(["When idle", "Visits", "MB", "Threads", "Descriptors"])
    report("before")
    for quarter in range(1, 5):
        until = time.monotonic() + 60 * arguments.soak / 4
        await asyncio.gather(*(visitor(random.Random(1000 * quarter + n), until) for n in range(arguments.clients)))
        await asyncio.sleep(2)
        report(f"after {quarter}/4")
    print(f"\n{', '.join(f'{number} {habit}' for habit, number in visits.items())}")


def new_parser() -> ArgumentParser:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("audio", type=Path, metavar="AUDIO", help="a recording of a conversation")
    add("--models", nargs="+", default=["campplus", "builtin"], help="names or files; a soak takes the first")
    add("--workers", type=int, default=1)
    add("--latency", type=float, default=2.0)
    add("--seconds", type=float, default=60, help="length of each stream (default: 60)")
    add("--loads", type=float, nargs="+", default=[0.7, 2], help="shares of the capacity (default: 0.7 2)")
    add("--soak", type=float, metavar="MINUTES", help="look for leaks for so long")
    add("--clients", type=int, default=16, help="at once, in a soak (default: 16)")
    return parser


def main() -> None:
    arguments = new_parser().parse_args()
    try:
        audio = read_pcm(arguments.audio)
        if arguments.soak:
            options = "--workers", arguments.workers, "--model", arguments.models[0]
            with serve(*options, "--idle-timeout", SOAK_IDLE_SECONDS) as server:
                asyncio.run(soak(server, audio, arguments))
        else:
            measure(audio, arguments)
    except (StreamdiarError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
