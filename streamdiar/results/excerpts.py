"""Each speaker's sound, cut from the recording."""

from contextlib import AbstractContextManager

from streamdiar.audio.sources import Source, reopen_file
from streamdiar.errors import StreamdiarError
from streamdiar.results.result import Result
from streamdiar.speakers.clips import ClipCollector
from streamdiar.turns import Update


def clips(result: Result) -> dict[str, bytes | None]:
    """A WAV file of each speaker alone, or None for one who says too little."""
    with _recording(result) as source:
        collector = ClipCollector(source.rate)
        collector.add(Update(result.turns, (), result.duration))
        for chunk in source.chunks:
            collector.hear(chunk)
    return collector.finish()


def _recording(result: Result) -> AbstractContextManager[Source]:
    if result.audio is None:
        raise StreamdiarError("sound is cut from the recording's file, and this result has none")
    return reopen_file(result.audio, result.track)
