"""What a result takes from its recording: the length, and each speaker's sound."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from copy import replace
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from streamdiar.audio.sources import Source, open_file, reopen_file
from streamdiar.errors import StreamdiarError
from streamdiar.files import make_writable_folder, refuse_inputs, safe_name
from streamdiar.results.result import MISMATCH_SECONDS, Result
from streamdiar.turns import Turn, Update, join_turns

FADE_SECONDS = 0.01  # on each side of a turn, or its edges would click
MOST_FLAC_CHANNELS = 8


def with_recording(result: Result, audio: Path, track: int | None) -> Result:
    """The length is that of the decoded sound, since a header's can be wrong."""
    with open_file(audio, track=track) as source:
        seconds = sum(map(len, source.chunks)) / source.rate
    last = max((turn.end for turn in result), default=0.0)
    if last > seconds + MISMATCH_SECONDS:
        warnings.warn(f"the turns run to {last:.0f} s, and {audio} to {seconds:.0f} s; is it theirs?", stacklevel=1)
    return replace(result, duration=max(seconds, last), audio=audio.absolute(), track=track)


def clips(result: Result) -> dict[str, bytes | None]:
    """A WAV file of each speaker alone, or None for one who says too little."""
    from streamdiar.speakers.clips import ClipCollector  # and with it the engine

    with _recording(result) as source:
        collector = ClipCollector(source.rate)
        collector.add(Update(result.turns, (), result.duration))
        for chunk in source.chunks:
            collector.hear(chunk)
    return collector.finish()


def speaker_paths(result: Result, folder: Path, stem: str) -> dict[str, Path]:
    """Where `speaker_audio` goes, ready to be written. Most disks take ana and Ana for one name."""
    paths, seen = {}, Counter[str]()
    for speaker in result.speakers:
        seen[speaker.casefold()] += 1
        mark = f"~{count}" if (count := seen[speaker.casefold()]) > 1 else ""
        paths[speaker] = folder / f"{stem}-{safe_name(speaker)}{mark}.flac"
    make_writable_folder(folder)
    refuse_inputs(paths.values(), [result.audio])
    return paths


def speaker_audio(result: Result) -> Iterator[tuple[str, bytes]]:
    """For each speaker, the whole recording as FLAC, silent outside their turns. So the files line up in an editor."""
    import soundfile

    with ExitStack() as files:
        spooled = {speaker: files.enter_context(TemporaryFile()) for speaker in result.speakers}
        try:
            with _recording(result) as source, ExitStack() as encoders:
                channels = source.channels if source.channels <= MOST_FLAC_CHANNELS else 1
                outputs = [
                    (
                        encoders.enter_context(soundfile.SoundFile(file, "w", source.rate, channels, format="FLAC")),
                        _envelope([turn for turn in result if turn.speaker == speaker]),
                    )
                    for speaker, file in spooled.items()
                ]
                position = 0
                for chunk in source.chunks:
                    samples = chunk if channels == source.channels else chunk.mean(1, keepdims=True)
                    times = (position + np.arange(len(chunk))) / source.rate
                    for encoder, envelope in outputs:
                        encoder.write(samples * np.interp(times, *envelope)[:, None])
                    position += len(chunk)
        except soundfile.LibsndfileError as error:
            raise StreamdiarError(f"cannot write the speakers' audio as FLAC: {error.error_string}") from error
        for speaker, file in spooled.items():
            file.seek(0)
            yield speaker, file.read()


def _envelope(turns: list[Turn]) -> tuple[np.ndarray, np.ndarray]:
    """The times and gains between which one speaker's gain is a straight line."""
    faded = join_turns(replace(turn, start=turn.start - FADE_SECONDS, end=turn.end + FADE_SECONDS) for turn in turns)
    times = np.array([(t.start, t.start + FADE_SECONDS, t.end - FADE_SECONDS, t.end) for t in faded]).ravel()
    return times, np.tile([0.0, 1.0, 1.0, 0.0], len(faded))


def _recording(result: Result) -> AbstractContextManager[Source]:
    if result.audio is None:
        raise StreamdiarError("sound is cut from the recording's file, and this result has none")
    return reopen_file(result.audio, result.track)
