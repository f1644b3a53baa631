"""CPU time of every other feature, on a short and a long input. Ten times the input should take ten times as long.

The audio is a simulated conversation that nothing was tuned on. The named voices come from the chosen recordings.
Models are loaded beforehand, and a row that names none has `builtin`. The turns and words of the rows that need no
audio are random.
"""

import io
import os
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
import soundfile
import soxr
from rich.console import Console

from benchmarks.common import find_recordings, new_parser, print_header, print_row, run
from benchmarks.speech import read_recording, solo_speech
from benchmarks.untuned import conversation
from streamdiar import Diarization, Diarizer, Turn, Update, diarize, transcribe
from streamdiar.audio.sources import Source, open_file
from streamdiar.cli.main import main as command
from streamdiar.cli.timeline import Timeline
from streamdiar.clock import SAMPLE_RATE
from streamdiar.results.catalogue import render
from streamdiar.results.scoring import score
from streamdiar.transcripts.transcript import Transcript
from streamdiar.transcripts.whisper import Whisper

type Jobs = Iterator[tuple[str, Callable[[], Any]]]
WORDS_A_SECOND = 7  # 50,000 in two hours
NAMED_VOICES = 50
SPEAKERS, FEW_AND_MANY = 8, (2, 30)


def push(samples: np.ndarray, chunk_seconds: float, rate: int = SAMPLE_RATE, **settings: Any) -> None:
    diarizer, size = Diarizer(rate, **settings), round(chunk_seconds * rate)
    for start in range(0, len(samples), size):
        diarizer.push(samples[start : start + size])


def decode(path: Path) -> int:
    with open_file(path) as source:
        return sum(map(len, source.chunks))


def write_video(path: Path, samples: np.ndarray) -> None:
    with av.open(path, "w") as container:
        picture, sound = (
            container.add_stream("mpeg4", 1, width=320, height=240),
            container.add_stream("aac", SAMPLE_RATE),
        )
        for second in range(len(samples) // SAMPLE_RATE):
            frame = av.AudioFrame.from_ndarray(samples[None, second * SAMPLE_RATE :][:, :SAMPLE_RATE], "flt", "mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, second * SAMPLE_RATE
            container.mux(sound.encode(frame))
            container.mux(picture.encode(av.VideoFrame.from_ndarray(np.full((240, 320, 3), second % 256, np.uint8))))


def write_voices(arguments: Namespace, folder: Path) -> None:
    recordings = [read_recording(path) for path in find_recordings(arguments.data, arguments.recordings)]
    speech = np.concatenate([own for recording in recordings for own in solo_speech(*recording).values()])
    folder.mkdir()
    for number, part in enumerate(np.array_split(speech, NAMED_VOICES)):
        soundfile.write(folder / f"person {number}.wav", part[: 15 * SAMPLE_RATE], SAMPLE_RATE)


def engine_jobs(arguments: Namespace, folder: Path, seconds: float) -> Jobs:
    write_voices(arguments, folder / "voices")
    samples = conversation(arguments.data, seconds, SPEAKERS)
    stereo = np.repeat(soxr.resample(samples, SAMPLE_RATE, 48_000)[:, None], 2, 1)
    yield "`push`, 10 ms chunks", partial(push, samples, 0.01)
    diarizer = Diarizer(SAMPLE_RATE)
    yield "`push`, all at once", partial(diarizer.push, samples)
    yield "save and restore, once", lambda: Diarizer.restore(diarizer.save())
    yield "`push`, 48 kHz stereo", partial(push, stereo, 0.1, 48_000)
    for speakers in FEW_AND_MANY:
        other = conversation(arguments.data, seconds, speakers)
        yield f"live, {speakers} speakers", partial(push, other, 0.1)
        yield f"offline, {speakers} speakers", partial(diarize, other, SAMPLE_RATE)
    yield "live, campplus", partial(push, samples, 0.1, model=arguments.campplus)
    yield "offline, campplus", partial(diarize, samples, SAMPLE_RATE, model=arguments.campplus)
    yield f"live, {NAMED_VOICES} named voices", partial(push, samples, 0.1, voices=folder / "voices")
    for name, value in (("activity", "energy"), ("model", "ivector"), ("method", "bic")):
        yield f"live, {value}", partial(push, samples, 0.1, **{name: value})
    for name, values in (("model", "builtin ivector"), ("activity", "energy"), ("method", "bic distance pitch")):
        for value in values.split():
            yield f"offline, {value}", partial(diarize, samples, SAMPLE_RATE, **{name: value})
    soundfile.write(folder / "audio.mp3", samples, SAMPLE_RATE)
    yield "decode MP3", partial(decode, folder / "audio.mp3")
    write_video(folder / "video.mp4", samples)
    yield "decode a video's sound", partial(decode, folder / "video.mp4")


def whisper_jobs(arguments: Namespace, folder: Path, seconds: float) -> Jobs:
    soundfile.write(audio := folder / "talk.flac", conversation(arguments.data, seconds, SPEAKERS), SAMPLE_RATE)
    whisper = Whisper(arguments.whisper, "en", 1, print)
    name = f"`transcribe`, Whisper {Path(arguments.whisper).name}"
    yield name, partial(transcribe, audio, whisper=whisper, model="builtin", threads=1)


def convert(path: Path, formats: str, *options: str) -> None:
    out = tempfile.mkdtemp(dir=path.parent)
    if command(["convert", str(path), "--rename", "speaker1=Ana", "--format", formats, "--out", out, *options]):
        raise SystemExit(1)


def random_turns(seconds: float, seed: int) -> tuple[Turn, ...]:
    rng = np.random.default_rng(seed)
    starts = np.sort(rng.uniform(0, seconds, round(seconds / 2))).tolist()
    labels = [1, *rng.integers(1, 31, len(starts) - 1)]
    return tuple(
        Turn(start, start + rng.uniform(0.3, 3), f"speaker{n}") for start, n in zip(starts, labels, strict=True)
    )


def text_jobs(arguments: Namespace, folder: Path, seconds: float) -> Jobs:
    from pyannote.metrics.diarization import DiarizationErrorRate

    reference, result = (Diarization(random_turns(seconds, seed), seconds) for seed in (0, 1))
    annotations = reference.to_annotation(), result.to_annotation()
    yield "`score`", partial(score, reference, result)
    yield "pyannote.metrics", partial(DiarizationErrorRate(), *annotations, uem=annotations[0].get_timeline().support())
    times = (np.arange(round(seconds) * WORDS_A_SECOND) / WORDS_A_SECOND).reshape(-1, WORDS_A_SECOND).tolist()
    words = [[{"word": " word", "start": start, "end": start + 0.1} for start in own] for own in times]
    segments = [
        {"start": own[0]["start"], "end": own[-1]["end"], "text": " word" * len(own), "words": own} for own in words
    ]
    yield f"`label`, {WORDS_A_SECOND} words a second", lambda: Transcript.of({"segments": segments}).labelled(result)
    transcript = result.label({"segments": segments})
    for form in ("json", "jsonl", "rttm"):
        result.save(path := folder / f"turns.{form}")
        yield f"`convert`, {form} to four formats", partial(convert, path, "json,csv,textgrid,eaf", "--exclusive")
    for form in ("json", "srt", "html"):
        transcript.save(path := folder / f"words.{form}")
        yield f"`convert`, words in {form} to five formats", partial(convert, path, "txt,json,vtt,eaf,html")
    yield "HTML report, without audio", partial(render, result, "html")
    timeline = Timeline("recording", Source(1, iter(())))
    timeline.hear(np.zeros((round(seconds), 1)))
    timeline.add(Update(result.turns, (), seconds))
    yield "terminal timeline, one frame", partial(Console(file=io.StringIO(), width=120, height=40).print, timeline)


GROUPS = {"engine": engine_jobs, "whisper": whisper_jobs, "text": text_jobs}


def all_jobs(arguments: Namespace, seconds: float) -> Jobs:
    for group in arguments.groups:
        with tempfile.TemporaryDirectory() as folder:
            yield from GROUPS[group](arguments, Path(folder), seconds)


def benchmark(arguments: Namespace) -> None:
    """The shortest input is run twice, the first time to load what it needs."""
    os.environ["STREAMDIAR_MODEL"] = "builtin"
    times: dict[str, dict[float, float]] = {}
    for seconds in (min(arguments.seconds), *arguments.seconds):
        for name, job in all_jobs(arguments, seconds):
            started = time.process_time()
            job()
            times.setdefault(name, {})[seconds] = time.process_time() - started
    print_header(["CPU seconds", *(f"{seconds:g} s of audio" for seconds in arguments.seconds)])
    for name, own in times.items():
        print_row([name, *(f"{cpu:.3f}" for cpu in own.values())])
    print()


def main() -> None:
    parser = new_parser(__doc__)
    parser.set_defaults(recordings=["show*"])
    parser.add_argument("--seconds", nargs="+", type=float, default=[10, 720, 7200], metavar="S", help="of the audio")
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS), help="of rows")
    parser.add_argument("--whisper", default="tiny", metavar="NAME_OR_FOLDER")
    run(parser, benchmark)


if __name__ == "__main__":
    main()
