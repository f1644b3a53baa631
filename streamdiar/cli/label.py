"""streamdiar label"""

from argparse import Namespace
from copy import replace

from streamdiar.cli.engine_options import settings_from
from streamdiar.cli.messages import say
from streamdiar.cli.outputs import Destination
from streamdiar.cli.progress import progress_bar
from streamdiar.errors import StreamdiarError
from streamdiar.results.catalogue import TRANSCRIPT_SUFFIXES
from streamdiar.results.result import MISMATCH_SECONDS, Result
from streamdiar.results.rttm import read_rttm
from streamdiar.settings import Settings
from streamdiar.transcripts.stored import choose
from streamdiar.transcripts.transcript import Transcript
from streamdiar.turns import join_turns, one_word


def run(arguments: Namespace) -> int:
    settings = settings_from(arguments)
    if not arguments.audio and not arguments.rttm:
        raise StreamdiarError("label needs the recording (--audio FILE) or its turns (--rttm FILE)")
    if arguments.rttm and (settings != Settings() or arguments.separate_channels):
        raise StreamdiarError("the engine's options have no effect with --rttm, whose turns are used as they are")
    if arguments.recording and not arguments.rttm:
        raise StreamdiarError("--recording chooses among those of an RTTM file, and needs --rttm")
    transcript, name = Transcript.of(arguments.transcript, arguments.encoding), arguments.transcript.stem
    destination = Destination.chosen(arguments, transcript.format, TRANSCRIPT_SUFFIXES, on_terminal="txt")
    destination.prepare([name], filter(None, (arguments.transcript, arguments.audio, arguments.rttm)))

    result = _known_turns(arguments) if arguments.rttm else _diarize(arguments, settings)
    if not transcript.segments:
        say(f"warning: {arguments.transcript} is empty")
    elif not result.turns:
        say("warning: there are no turns, so no word has a speaker")
    elif transcript.end > result.duration + MISMATCH_SECONDS:
        ends = f"the transcript runs to {transcript.end:.0f} s, and the turns to {result.duration:.0f} s"
        say(f"warning: {ends}; are they of one recording?")
    labelled = transcript.labelled(
        result if result.audio else replace(result, duration=max(result.duration, transcript.end))
    )
    for form in destination.suffixes:
        destination.write(name, form, labelled.render(form))
    return 0


def _diarize(arguments: Namespace, settings: Settings) -> Result:
    from streamdiar.recordings import diarize

    if arguments.audio.is_dir():
        raise StreamdiarError(f"--audio names one recording, and {arguments.audio} is a folder")
    with progress_bar() as show:
        return diarize(
            arguments.audio,
            settings=settings,
            track=arguments.track,
            separate_channels=arguments.separate_channels,
            progress=lambda heard, total: show(heard / total if total else 0, arguments.audio.stem),
        )


def _known_turns(arguments: Namespace) -> Result:
    known = read_rttm(arguments.rttm, arguments.encoding)
    guesses = [path.stem for path in (arguments.audio, arguments.transcript) if path]
    wanted = [arguments.recording] if arguments.recording else guesses + list(known) * (len(known) == 1)
    name = choose(known, wanted, arguments.rttm)
    result = Result.of(join_turns(known[one_word(name)]), name)
    if not arguments.audio:
        return result
    from streamdiar.results.excerpts import with_recording

    return with_recording(result, arguments.audio, arguments.track)
