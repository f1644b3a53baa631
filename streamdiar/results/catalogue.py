"""The formats that can be written."""

import os
import re
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from streamdiar.errors import StreamdiarError
from streamdiar.results import records, rttm, subtitles
from streamdiar.results.result import Result
from streamdiar.results.subtitles import Cue


def _suffixes(names: str) -> dict[str, str]:
    return {name: {"audacity": ".txt", "textgrid": ".TextGrid"}.get(name, f".{name}") for name in names.split()}


SUFFIXES = _suffixes("rttm json jsonl csv vtt srt audacity textgrid eaf html png svg")
TRANSCRIPT_SUFFIXES = _suffixes("txt json csv vtt srt textgrid eaf html rttm")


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
            text = subtitles.write(_cues(result), form)
        case "textgrid" | "eaf":
            text = as_tiers(_cues(result), result, form)
        case "html":
            text = as_report(records.as_record(result), result)
        case "png" | "svg":
            check_installed([form])
            from streamdiar.results.plot import plot

            return plot(result, form)
        case _:
            raise StreamdiarError(f"the format must be one of {', '.join(SUFFIXES)}, not {form!r}")
    return text.encode(errors="replace")  # a file's name need not be valid Unicode


def as_tiers(cues: list[Cue], result: Result, form: str) -> str:
    from streamdiar.results import tiers

    return tiers.as_eaf(cues, result.audio) if form == "eaf" else tiers.as_textgrid(cues, result.duration)


def as_report(record: Mapping[str, Any], result: Result) -> str:
    from streamdiar.viewer.report import report

    return report(record, result.audio, result.track)


def stored_format(path: Path) -> str:
    """The format that a file to be read is named for."""
    return without_backup_suffix(path).suffix.lower()[1:]


def without_backup_suffix(path: Path) -> Path:
    return path.with_suffix("") if re.fullmatch(r"\.~\d+~", path.suffix) else path


def format_of(path: str | os.PathLike[str], known: Mapping[str, str]) -> str:
    for name, suffix in known.items():
        if Path(path).suffix.lower() == suffix.lower():
            return name
    raise StreamdiarError(f"{path} does not end in one of {', '.join(known.values())}: name its format")


def check_installed(formats: Iterable[str]) -> None:
    if {"png", "svg"}.intersection(formats) and not find_spec("matplotlib"):
        raise StreamdiarError("plots need matplotlib: pip install 'streamdiar[plot]'")


def _cues(result: Result) -> list[Cue]:
    return [Cue(turn.start, turn.end, turn.speaker) for turn in result]
