"""Runs streamdiar on a recording."""

from pathlib import Path
from typing import Any

import streamdiar
from streamdiar import Diarizer, Turn, join_turns
from streamdiar.audio.sources import open_file


def find_turns(kind: str, recording: Path, settings: dict[str, Any]) -> list[Turn]:
    """Live turns are final labels as emitted: no alias is applied to them."""
    if kind == "offline":
        return list(streamdiar.diarize(recording, **settings))
    with open_file(recording) as source:
        diarizer = Diarizer(source.rate, **settings)
        pieces = [piece for chunk in source.chunks for piece in diarizer.push(chunk).final]
    return join_turns([*pieces, *diarizer.finish().final])
