"""streamdiar transcribe"""

from argparse import Namespace
from copy import replace
from functools import partial

from streamdiar.audio.folders import find_recordings, name_recordings
from streamdiar.batch.ledger import fingerprint
from streamdiar.cli.engine_options import settings_from
from streamdiar.cli.messages import FAILED, say
from streamdiar.cli.outputs import Destination
from streamdiar.cli.progress import progress_bar
from streamdiar.errors import StreamdiarError
from streamdiar.offline.recording import prepare
from streamdiar.results.catalogue import TRANSCRIPT_SUFFIXES
from streamdiar.results.display import counted
from streamdiar.transcription import transcribe
from streamdiar.transcripts.whisper import Whisper

KIND = "words:"  # in the ledger, since `diarize` writes files of the same names


def run(arguments: Namespace) -> int:
    settings = settings_from(arguments)
    if arguments.skip_existing and not arguments.out:
        raise StreamdiarError("--skip-existing needs --out, where it looks for results")
    if arguments.out and not arguments.formats:
        arguments.formats = ["txt", "json"]  # one to read, and one that `convert` can correct
    destination = Destination.chosen(arguments, "txt", TRANSCRIPT_SUFFIXES, on_terminal="txt")
    paths = find_recordings(arguments.audio, filter(None, [getattr(arguments, "voices", None)]))
    names = name_recordings(paths)
    destination.prepare(names, paths)
    jobs = [
        (path, name)
        for path, name in zip(paths, names, strict=True)
        if not (arguments.skip_existing and destination.has_finished(name, path, KIND))
    ]
    if len(jobs) < len(paths):
        say(f"kept the finished transcripts of {counted(len(paths) - len(jobs), 'recording')}")
    if not jobs:
        return 0
    whisper, failures = Whisper(arguments.whisper, arguments.language, settings.threads, say), 0
    settings = prepare(settings)
    options = {"whisper": whisper, "track": arguments.track, "separate_channels": arguments.separate_channels}
    with progress_bar() as show:

        def progress(caption: str, done: float, total: float | None) -> None:
            show(done / total if total else 0, caption)

        for number, (path, name) in enumerate(jobs, 1):
            place = f"[{number}/{len(jobs)}] " * (len(jobs) > 1)
            try:
                transcript = transcribe(path, None, settings, progress=partial(progress, place + name), **options)
                transcript = transcript.with_turns(replace(transcript.result, name=name))
                destination.note(name, None)
                for form in destination.suffixes:
                    destination.write(name, form, transcript.render(form))
                destination.note(name, f"{KIND}{fingerprint(path)}")
            except StreamdiarError as error:
                say(str(error))
                failures += 1
                continue
            if place or not transcript.segments:
                words = sum(len(segment["words"]) for segment in transcript.segments)
                say(f"{place}{path}: {counted(words, 'word')} from {counted(len(transcript.speakers), 'speaker')}")
    if failures and len(jobs) > 1:
        say(f"{failures} of {len(jobs)} recordings failed")
    return FAILED if failures else 0
