"""The formats that can be written."""

import os
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path

from streamdiar.errors import StreamdiarError
from streamdiar.results import records, rttm, subtitles
from streamdiar.results.result import Result

SUFFIXES = {
    name: ".txt" if name == "audacity" else f".{name}"
    for name in ("rttm", "json", "jsonl", "csv", "vtt", "srt", "audacity", "html", "png", "svg")
}
TRANSCRIPT_SUFFIXES = {name: f".{name}" for name in ("json", "vtt", "srt", "txt", "html")}


def render(result: Result, form: str) -> bytes:
    match form:
        case "rttm":
            text = "".join(rttm.rttm_line(result.name, turn) for turn in result)
        case "json":
            return records.as_json(result)
        case "jsonl":
            return records.as_json_lines(result)
        case "csv":
            text = records.as_csv(result)
        case "audacity":
            text = records.as_audacity_labels(result)
        case "vtt" | "srt":
            text = subtitles.write([subtitles.Cue(turn.start, turn.end, turn.speaker) for turn in result], form)
        case "html":
            from streamdiar.viewer.report import report

            text = report(records.as_record(result), result.audio, result.track)
        case "png" | "svg":
            check_installed([form])
            from streamdiar.results.plot import plot

            return plot(result, form)
        case _:
            raise StreamdiarError(f"the format must be one of {', '.join(SUFFIXES)}, not {form!r}")
    return text.encode(errors="replace")  # a file's name need not be valid Unicode


def format_of(path: str | os.PathLike[str], known: Mapping[str, str]) -> str:
    for name, suffix in known.items():
        if Path(path).suffix.lower() == suffix:
            return name
    raise StreamdiarError(f"{path} does not end in one of {', '.join(known.values())}: name its format")


def check_installed(formats: Iterable[str]) -> None:
    if {"png", "svg"}.intersection(formats) and not find_spec("matplotlib"):
        raise StreamdiarError("plots need matplotlib: pip install 'streamdiar[plot]'")
