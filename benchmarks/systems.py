"""The rows of a table: a diarizer and its settings, written as `live:latency=1,model=campplus`."""

from argparse import ArgumentTypeError
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from streamdiar import Settings

OURS, PEERS = ("live", "offline"), ("diart", "senko", "sherpa")
DIART_LATENCY = 1.0
ROW_HELP = f"one of {', '.join(OURS + PEERS)}, with any settings after a colon, as in live:latency=1,model=campplus"


@dataclass(frozen=True)
class System:
    kind: str
    options: tuple[tuple[str, Any], ...] = ()

    @property
    def latency(self) -> float | None:
        """None for a system that hears the whole recording first."""
        default = {"live": Settings().latency, "diart": DIART_LATENCY}.get(self.kind)
        return default and dict(self.options).get("latency", default)

    @property
    def family(self) -> str:
        """The name, without the latency."""
        name = f"streamdiar {self.kind}" if self.kind in OURS else self.kind
        return ", ".join([name, *(f"{key}={value}" for key, value in self.options if key != "latency")])

    @property
    def name(self) -> str:
        return self.family + (f", {self.latency:g} s" if self.latency else "")

    def settings(self, campplus: Path) -> dict[str, Any]:
        """With CAM++ as a file, so that we run the very weights that the peers do."""
        return {key: str(campplus) if (key, value) == ("model", "campplus") else value for key, value in self.options}


def parse_system(text: str) -> System:
    kind, _, listed = text.partition(":")
    if kind not in OURS + PEERS:
        raise ArgumentTypeError(f"{text!r} is not {ROW_HELP}")
    types = {setting.name: setting.metadata["type"] for setting in fields(Settings)}
    allowed = types if kind in OURS else ["latency"] * (kind == "diart")
    options = {}
    try:
        for option in filter(None, listed.split(",")):
            key, _, value = option.partition("=")
            if key not in allowed:
                raise ValueError(f"{kind} has no setting {key!r}")
            options[key] = types[key](value)
        Settings(**options)
    except ValueError as error:
        raise ArgumentTypeError(f"{text}: {error}") from error
    return System(kind, tuple(options.items()))
