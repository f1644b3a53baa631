"""streamdiar stream"""

import io
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from copy import replace
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from streamdiar.audio.folders import free_name, name_key, name_recordings
from streamdiar.audio.intake import MOST_CHANNELS
from streamdiar.audio.microphone import open_microphone
from streamdiar.audio.sources import Source, open_file, paced, read_pcm
from streamdiar.batch.ledger import fingerprint
from streamdiar.cli.engine_options import settings_from
from streamdiar.cli.interrupts import Interruptible
from streamdiar.cli.messages import FAILED, INTERRUPTED, say
from streamdiar.cli.outputs import Destination
from streamdiar.cli.stream_output import StreamOutput, audio_output
from streamdiar.errors import StreamdiarError
from streamdiar.models import model_name
from streamdiar.online.channels import Engine, SeparateChannels
from streamdiar.online.diarizer import Diarizer
from streamdiar.online.governor import Governor
from streamdiar.results.display import clock
from streamdiar.results.excerpts import MOST_FLAC_CHANNELS
from streamdiar.settings import Settings
from streamdiar.turns import Update

DEMO = Path(__file__).parent / "demo.opus"
OVERLOADED = "the engine cannot keep up, so BIC stands in and labels are less accurate"
CAUGHT_UP = "the full engine is back"


@dataclass(frozen=True)
class Input:
    stem: str
    open: Callable[[], AbstractContextManager[Source]]
    path: Path | None = None  # live inputs have none, and cannot be run again


class NamedEngine(Engine, Protocol):
    @property
    def model(self) -> str | None:
        """The speaker model, if the method has one."""


@dataclass
class LocalEngine:
    """A Diarizer. Given a backlog to watch, it falls back to BIC while too much audio waits for it."""

    diarizer: Diarizer
    backlog: Callable[[], float] | None
    governor: Governor = field(default_factory=Governor)

    @property
    def model(self) -> str | None:
        return model_name(self.diarizer.settings)

    def push(self, samples: np.ndarray) -> Update:
        if self.backlog:
            self.diarizer.fall_back(self.governor.decide(self.backlog(), time.monotonic()))
        return self.diarizer.push(samples)

    def last_updates(self) -> Iterator[Update]:
        yield self.diarizer.finish()


type EngineStarter = Callable[[Input, Source], AbstractContextManager[NamedEngine]]


def run(arguments: Namespace) -> int:
    settings, destination = settings_from(arguments), Destination.chosen(arguments)
    inputs = [_file_input(DEMO)] * arguments.demo + [_parse_input(text, arguments) for text in arguments.sources]
    inputs = inputs or [_parse_input("mic", arguments)]
    if arguments.save_audio and (not arguments.out or all(item.path for item in inputs)):
        raise StreamdiarError("--save-audio needs --out, and a microphone or standard input to save")
    if arguments.track is not None and not any(item.path for item in inputs):
        raise StreamdiarError("--track is for files")
    start_engine = _engine_starter(settings, arguments)
    names = _name_inputs(inputs, destination)
    destination.prepare(names, [item.path for item in inputs if item.path])

    status = 0
    for item, name in zip(inputs, names, strict=True):
        if name != item.stem:
            say(f"the name {item.stem} is taken, so {item.path or 'this stream'} is written as {name}")
        try:
            interrupted = _stream(item, name, start_engine, destination, arguments)
        except StreamdiarError as error:
            say(str(error))
            status = FAILED
            continue
        if interrupted:
            if item.path:
                say(f"interrupted: {item.path} is labelled only as far as it was read")
                return INTERRUPTED
            break  # Ctrl-C is how a live stream ends
    return status


def _engine_starter(settings: Settings, arguments: Namespace) -> EngineStarter:
    def is_live(item: Input) -> bool:
        """Whether a clock sets the pace. Files and pipes wait for the engine, so they never fall back."""
        return bool(arguments.realtime) if item.path else item.stem == "mic"

    if arguments.server:
        from streamdiar.cli.remote import RemoteEngine, client_options

        url, options = arguments.server, client_options(arguments)
        return lambda item, source: RemoteEngine(url, source.rate, source.channels, live=is_live(item), **options)
    if arguments.token_file:
        raise StreamdiarError("--token-file is for --server")

    def start(item: Input, source: Source) -> AbstractContextManager[NamedEngine]:
        return nullcontext(LocalEngine(Diarizer(source.rate, settings), source.backlog if is_live(item) else None))

    Diarizer(settings=settings)  # loads the models, so that a fault in them comes before any input is opened
    return start


def _stream(item: Input, name: str, start: EngineStarter, destination: Destination, arguments: Namespace) -> bool:
    """Run one input to its end, or until it is interrupted, and say whether it was."""
    kept_audio = arguments.out / f"{name}.flac" if arguments.save_audio and not item.path else None
    track = arguments.track if item.path else None
    with ExitStack() as stack:
        source = stack.enter_context(item.open())
        if arguments.realtime and item.path:
            source = paced(source)
        with _blaming(item.path or name):
            count = source.channels if arguments.separate_channels else 1
            one_channel = replace(source, channels=1)
            engines = [stack.enter_context(start(item, one_channel if count > 1 else source)) for _ in range(count)]
        engine = SeparateChannels(engines) if count > 1 else engines[0]
        chunks = stack.enter_context(Interruptible(source))
        output = StreamOutput(destination, name, source.rate, engines[0].model, stack)
        # Called when the timeline has ended and the audio is closed, and after a fault too.
        stack.callback(lambda: output.finish(kept_audio if kept_audio and kept_audio.exists() else item.path, track))
        save_audio = stack.enter_context(audio_output(kept_audio, source.rate)) if kept_audio else None
        timeline = None
        prints_results = sys.stdout.isatty() and destination.suffixes and not destination.folder
        if (sys.stderr.isatty() or sys.stdout.isatty()) and not prints_results:
            from streamdiar.cli.timeline import live_timeline

            timeline = stack.enter_context(live_timeline(name, source))

        in_fallback = False

        def publish(update: Update) -> None:
            nonlocal in_fallback
            if update.fallback != in_fallback:
                in_fallback = update.fallback
                say(f"{name} at {clock(update.final_until)}: {OVERLOADED if in_fallback else CAUGHT_UP}")
            output.add(update)
            if timeline:
                timeline.add(update)

        def finish() -> None:
            with _blaming(item.path or name):
                for update in engine.last_updates():
                    publish(update)

        try:
            for chunk in chunks:
                if timeline:
                    timeline.hear(chunk)
                with _blaming(item.path or name):
                    update = engine.push(chunk)
                    output.hear(chunk)
                publish(update)
                if save_audio:
                    save_audio(chunk)
        except StreamdiarError:
            finish()  # what came before the fault is still good
            raise
        finish()
    if (recording := kept_audio or item.path) and not (item.path and chunks.interrupted):
        destination.note(name, fingerprint(recording))
    return chunks.interrupted


def _name_inputs(inputs: list[Input], destination: Destination) -> list[str]:
    """A file's results replace those of an earlier run. A live stream's replace nothing."""
    of_files = name_recordings([item.path for item in inputs if item.path])
    taken = set(map(name_key, of_files))
    return [of_files.pop(0) if item.path else free_name(item.stem, taken, destination.holds) for item in inputs]


@contextmanager
def _blaming(source: Path | str) -> Generator[None]:
    """The engine does not know where its audio came from, and the user needs to."""
    try:
        yield
    except StreamdiarError as error:
        raise StreamdiarError(f"{source}: {error}") from error


def _parse_input(text: str, arguments: Namespace) -> Input:
    if text == "mic" or text.startswith("mic:"):
        return Input("mic", partial(open_microphone, text.partition(":")[2]))
    if text != "-":
        return _file_input(Path(text), arguments.track)
    if not sys.stdin or sys.stdin.isatty():
        raise StreamdiarError("- reads raw PCM from standard input, but nothing is piped into it")
    most_channels = MOST_FLAC_CHANNELS if arguments.save_audio else MOST_CHANNELS
    if not 1 <= arguments.channels <= most_channels:
        raise StreamdiarError(f"--channels must be from 1 to {most_channels}, not {arguments.channels}")
    source = read_pcm(cast(io.BufferedIOBase, sys.stdin.buffer), arguments.rate, arguments.channels, arguments.encoding)
    return Input("stdin", lambda: nullcontext(source))


def _file_input(path: Path, track: int | None = None) -> Input:
    return Input(path.stem, partial(open_file, path, track=track), path)
