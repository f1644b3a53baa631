"""streamdiar stream"""

import io
import sys
from argparse import Namespace
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import cast

from streamdiar.audio.intake import MOST_CHANNELS
from streamdiar.audio.microphone import open_microphone
from streamdiar.audio.sources import Source, open_file, paced, read_pcm
from streamdiar.cli.interrupts import Interruptible
from streamdiar.cli.main import FAILED, INTERRUPTED
from streamdiar.cli.messages import say
from streamdiar.cli.outputs import FLAC_CHANNELS, audio_output, rttm_output, unique_name
from streamdiar.errors import StreamdiarError
from streamdiar.online.diarizer import Diarizer
from streamdiar.settings import Settings
from streamdiar.turns import Update

DEMO = Path(__file__).parent / "demo.opus"


@dataclass(frozen=True)
class Input:
    stem: str
    open: Callable[[], AbstractContextManager[Source]]
    path: Path | None = None  # live inputs have none, and cannot be run again


def run(arguments: Namespace) -> int:
    settings = Settings(**{setting.name: getattr(arguments, setting.name) for setting in fields(Settings)})
    inputs = [_file_input(DEMO)] * arguments.demo + [_parse_input(text, arguments) for text in arguments.sources]
    inputs = inputs or [_parse_input("mic", arguments)]
    if arguments.save_audio and (not arguments.out or all(item.path for item in inputs)):
        raise StreamdiarError("--save-audio needs --out, and a microphone or standard input to save")
    Diarizer(settings=settings)  # loads the models, so that a fault in them comes before any input is opened
    if arguments.out:
        if arguments.out.is_file():
            raise StreamdiarError(f"--out names a folder, and {arguments.out} is a file")
        arguments.out.mkdir(parents=True, exist_ok=True)

    status = 0
    taken: set[str] = set()
    for item in inputs:
        name = unique_name(item.stem, taken, None if item.path else arguments.out)
        if name != item.stem:
            say(f"the name {item.stem} is taken, so {item.path or 'this stream'} is written as {name}")
        try:
            interrupted = _stream(item, name, settings, arguments)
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


def _stream(item: Input, name: str, settings: Settings, arguments: Namespace) -> bool:
    """Run one input to its end, or until it is interrupted, and say whether it was."""
    with ExitStack() as stack:
        source = stack.enter_context(item.open())
        with _blaming(item.path or name):
            diarizer = Diarizer(source.rate, settings)
        if arguments.realtime and item.path:
            source = paced(source)
        chunks = stack.enter_context(Interruptible(source))
        writer = stack.enter_context(rttm_output(arguments.out, name))
        save_audio = timeline = None
        if arguments.save_audio and not item.path:
            save_audio = stack.enter_context(audio_output(arguments.out / f"{name}.flac", source.rate))
        if sys.stderr.isatty() or sys.stdout.isatty():
            from streamdiar.cli.timeline import live_timeline

            timeline = stack.enter_context(live_timeline(name, source))

        def publish(update: Update) -> None:
            if writer:
                writer.write(update)
            if timeline:
                timeline.add(update)

        try:
            for chunk in chunks:
                if timeline:
                    timeline.hear(chunk)
                with _blaming(item.path or name):
                    publish(diarizer.push(chunk))
                if save_audio:
                    save_audio(chunk)
        except StreamdiarError:
            publish(diarizer.finish())  # what came before the fault is still good
            raise
        publish(diarizer.finish())
    return chunks.interrupted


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
        return _file_input(Path(text))
    if not sys.stdin or sys.stdin.isatty():
        raise StreamdiarError("- reads raw PCM from standard input, but nothing is piped into it")
    most_channels = FLAC_CHANNELS if arguments.save_audio else MOST_CHANNELS
    if not 1 <= arguments.channels <= most_channels:
        raise StreamdiarError(f"--channels must be from 1 to {most_channels}, not {arguments.channels}")
    source = read_pcm(cast(io.BufferedIOBase, sys.stdin.buffer), arguments.rate, arguments.channels, arguments.encoding)
    return Input("stdin", lambda: nullcontext(source))


def _file_input(path: Path) -> Input:
    return Input(path.stem, partial(open_file, path), path)
