"""streamdiar convert"""

from argparse import Namespace
from pathlib import Path

from streamdiar.cli.backups import write_file
from streamdiar.cli.messages import say
from streamdiar.cli.outputs import Destination
from streamdiar.errors import StreamdiarError
from streamdiar.files import safe_name
from streamdiar.results import catalogue
from streamdiar.results.records import as_record
from streamdiar.results.result import Result, check_renaming
from streamdiar.transcripts.stored import Stored, load, read_report, turns_of
from streamdiar.transcripts.transcript import Transcript
from streamdiar.turns import one_word
from streamdiar.viewer.report import refilled


def run(arguments: Namespace) -> int:
    path, audio = arguments.result, arguments.audio
    if not audio and (arguments.save_voices or arguments.speaker_audio or arguments.track):
        raise StreamdiarError("--save-voices, --speaker-audio and --track need the recording: give --audio FILE")
    recordings = load(path, arguments.encoding, arguments.recording)
    if audio and len(recordings) > 1:
        recordings = load(path, arguments.encoding, audio.stem)
    own_names = [safe_name(turns_of(stored).name) for stored in recordings]
    names = own_names if arguments.recording or len(recordings) > 1 else [catalogue.without_backup_suffix(path).stem]
    if arguments.turns_only:
        recordings = list(map(turns_of, recordings))
    destination = _destination(arguments, has_words=isinstance(recordings[0], Transcript))
    destination.prepare(names, [path, audio])
    renaming = _renaming(arguments.rename, [speaker for stored in recordings for speaker in _speakers(stored)])

    for name, stored in zip(names, recordings, strict=True):
        stored = stored.rename({old: renaming[old] for old in _speakers(stored) if old in renaming})
        result = turns_of(stored).exclusive() if arguments.exclusive else turns_of(stored)
        if audio:
            result = _with_sound(result, name, destination, arguments)
        stored = stored.with_turns(result) if isinstance(stored, Transcript) else result
        for form in destination.suffixes:
            destination.write(name, form, _render(stored, form, path))
    return 0


def _destination(arguments: Namespace, *, has_words: bool) -> Destination:
    known = catalogue.SUFFIXES | catalogue.TRANSCRIPT_SUFFIXES
    own = catalogue.stored_format(arguments.result)
    if not (arguments.formats or arguments.out) and (arguments.save_voices or arguments.speaker_audio):
        return Destination(None, {}, arguments.save_voices)  # sound is all that was asked for
    readable = "txt" if has_words else own.replace("html", "rttm")
    destination = Destination.chosen(arguments, own, known, on_terminal=readable)
    if "txt" in destination.suffixes and not has_words:
        raise StreamdiarError("txt is for a transcript's words, and there are only turns: try csv or audacity")
    if {"txt", "audacity"} <= destination.suffixes.keys():
        raise StreamdiarError("txt and audacity both write a .txt file: ask for one at a time")
    return destination


def _renaming(pairs: list[str], speakers: list[str]) -> dict[str, str]:
    """A name may hold = itself, and RTTM writes a name's spaces as underscores."""
    names: dict[str, str] = {}
    by_field = {one_word(speaker): speaker for speaker in speakers} | {speaker: speaker for speaker in speakers}
    for pair in pairs:
        splits = [(pair[:at].strip(), pair[at + 1 :].strip()) for at, letter in enumerate(pair) if letter == "="]
        if not splits:
            raise StreamdiarError(f"--rename takes OLD=NEW, such as speaker1=Ana, not {pair!r}")
        known = ((by_field.get(old) or by_field.get(one_word(old)), new) for old, new in splits)
        old, new = next(((old, new) for old, new in known if old), splits[0])
        if names.setdefault(old, new) != new:
            raise StreamdiarError(f"--rename gives {old} two names, {names[old]} and {new}")
    check_renaming(names, list(dict.fromkeys(speakers)))
    return names


def _with_sound(result: Result, name: str, destination: Destination, arguments: Namespace) -> Result:
    from streamdiar.results import excerpts  # and with it numpy and FFmpeg

    result = excerpts.with_recording(result, arguments.audio, arguments.track)
    if arguments.save_voices:
        destination.save_voices(name, excerpts.clips(result))
    if folder := arguments.speaker_audio:
        paths = excerpts.speaker_paths(result, folder, name)
        for speaker, flac in excerpts.speaker_audio(result):
            write_file(paths[speaker], flac)
            say(f"saved all that {speaker} says as {paths[speaker]}")
    return result


def _render(stored: Stored, form: str, path: Path) -> bytes:
    if form == "html" == catalogue.stored_format(path) and not turns_of(stored).audio:  # it keeps its sound
        record = stored.to_record() if isinstance(stored, Transcript) else as_record(stored)
        return refilled(read_report(path), record).encode(errors="replace")
    return stored.render(form) if isinstance(stored, Transcript) else catalogue.render(stored, form)


def _speakers(stored: Stored) -> list[str]:
    return list(dict.fromkeys(stored.speakers + turns_of(stored).speakers))
