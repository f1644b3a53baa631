"""Opening whatever was written earlier: a result, a labelled transcript or a report."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from streamdiar.errors import StreamdiarError
from streamdiar.files import read_text
from streamdiar.results.catalogue import stored_format
from streamdiar.results.reading import from_json_lines, from_record
from streamdiar.results.result import Result
from streamdiar.results.rttm import read_rttm
from streamdiar.transcripts.shapes import adopted
from streamdiar.transcripts.transcript import Transcript, is_result, parse_json
from streamdiar.turns import one_word
from streamdiar.viewer.report import embedded

type Stored = Result | Transcript

READABLE = ("json", "jsonl", "rttm", "html", "srt", "vtt")
MOST_REPORT_MEGABYTES = 256  # one with the most sound that a report holds, and as much text as is read


def load(path: Path, encoding: str | None = None, recording: str | None = None) -> list[Stored]:
    """Each recording in a file, or the one that is named. Only RTTM and JSON Lines can hold several."""
    recordings = _read(path, encoding)
    if recording is None:
        return recordings
    by_name = {one_word(turns_of(stored).name): stored for stored in recordings}
    return [by_name[one_word(choose(by_name, [recording], path))]]


def _read(path: Path, encoding: str | None) -> list[Stored]:
    match stored_format(path):
        case "rttm":
            return [Result.of(turns, name) for name, turns in read_rttm(path, encoding).items()]
        case "jsonl":
            return list(from_json_lines(read_text(path, encoding), path))
        case "srt" | "vtt":
            return [_labelled(Transcript.of(path, encoding))]
        case "json":
            return [_from_json(parse_json(read_text(path, encoding), path), path)]
        case "html":
            if not (text := embedded(read_report(path))):
                raise StreamdiarError(f"{path} holds no result: it is no report, or one of streamdiar 0.1")
            return [_from_json(parse_json(text, path), path)]
    path.stat()
    raise StreamdiarError(f"{path} is not a result that can be read: its name must end in .{', .'.join(READABLE)}")


def read_report(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MOST_REPORT_MEGABYTES * 10**6 + 1)
    if len(data) > MOST_REPORT_MEGABYTES * 10**6:
        raise StreamdiarError(f"{path} is over {MOST_REPORT_MEGABYTES} MB, the limit for a report")
    return data.decode(errors="replace")  # the page declares UTF-8, and a browser reads it so


def turns_of(stored: Stored) -> Result:
    return stored.result if isinstance(stored, Transcript) else stored


def choose(names: Iterable[str], wanted: list[str], path: Path) -> str:
    """The first wanted name that is one of a file's recordings, as RTTM would spell it."""
    held = dict.fromkeys(map(one_word, names))
    if name := next((name for name in wanted if one_word(name) in held), None):
        return name
    listed = ", ".join(list(held)[:5]) + ", ..." * (len(held) > 5)
    raise StreamdiarError(f"{path} has no recording {wanted[0]}: choose one of {listed} with --recording")


def _from_json(data: Any, path: Path) -> Stored:
    if not is_result(data):
        return _labelled(Transcript(adopted(data, path), "json", path))
    result = from_record(data, path)
    if data.get("segments") is None:
        return result
    return Transcript(adopted(data, path), "json", path).with_turns(result)


def _labelled(transcript: Transcript) -> Transcript:
    if transcript.segments and not any("speaker" in segment for segment in transcript.segments):
        raise StreamdiarError(f"{transcript.path} has no speakers yet: `streamdiar label` puts them on")
    return transcript
