"""What a stream runs with: the server's own settings, and those that a client chooses in the query string."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl

import msgspec
from msgspec import Meta, Struct

from streamdiar.audio.raw import ENCODINGS, RawDecoder
from streamdiar.errors import StreamdiarError
from streamdiar.server import limits
from streamdiar.server.messages import explain
from streamdiar.server.protocol import ServerError
from streamdiar.settings import Settings

CLIENT_SETTINGS = ("latency", "speakers", "max_speakers", "method")

type Speakers = Annotated[int, Meta(le=limits.MOST_SPEAKERS)]


class Format(Struct, frozen=True):
    """Of raw audio."""

    sample_rate: Annotated[int, Meta(ge=1)] = 16_000
    channels: int = 1
    encoding: str = "s16le"

    def __post_init__(self) -> None:
        RawDecoder(self.encoding, self.channels)  # refuses what it cannot decode
        if self.sample_rate * self.channels > limits.SAMPLES_A_SECOND:
            raise StreamdiarError(f"sample_rate times channels must be at most {limits.SAMPLES_A_SECOND}")

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        """From values, or from their text."""
        try:
            return msgspec.convert(given, cls, strict=False)
        except msgspec.ValidationError as error:
            raise ServerError("bad_option", explain(error)) from None

    @property
    def frame_bytes(self) -> int:
        return self.channels * ENCODINGS[self.encoding]

    @property
    def bytes_a_second(self) -> int:
        return self.sample_rate * self.frame_bytes


class Options(Format, frozen=True, forbid_unknown_fields=True):
    """The query string. `Settings` checks those that are its own; None leaves one to the server."""

    latency: float | None = None
    speakers: Speakers | None = None
    max_speakers: Speakers | None = None
    method: str | None = None
    live: bool = True
    resume: bool = False
    checkpoint_every: float = 30

    def __post_init__(self) -> None:
        super().__post_init__()
        least, most = limits.CHECKPOINT_SECONDS
        if self.checkpoint_every and not least <= self.checkpoint_every <= most:
            raise StreamdiarError(f"checkpoint_every must be from {least} to {most} seconds, or 0 for never")


@dataclass(frozen=True)
class Offer:
    """What a server runs."""

    settings: dict[str, Any]  # only those that it was given, for the defaults of the rest depend on the client's
    is_model_automatic: bool = False  # whether the model is what `auto` came to

    @property
    def model(self) -> str:
        return "bic" if self.settings.get("method") == "bic" else Path(self.settings["model"]).name

    def request(self, query: str) -> StreamRequest:
        pairs = parse_qsl(query, keep_blank_values=True)
        if len(dict(pairs)) < len(pairs):
            raise ServerError("bad_option", "an option is given twice")
        options = Options.checked(dict(pairs))
        chosen = {name: value for name in CLIENT_SETTINGS if (value := getattr(options, name)) is not None}
        own = self.settings
        if own.get("method") == "bic" and options.method == "vbhmm":
            raise ServerError("bad_option", "this server has no speaker model loaded, so method must be bic")
        if method := options.method:
            unused = {field.name for field in fields(Settings) if method not in field.metadata.get("methods", [method])}
            own = {name: value for name, value in own.items() if name not in unused}
        try:
            return StreamRequest(options, Settings.for_mode("live", None, own | chosen), self.is_model_automatic)
        except StreamdiarError as error:
            raise ServerError("bad_option", str(error)) from error


@dataclass(frozen=True)
class StreamRequest:
    options: Options
    settings: Settings
    is_model_automatic: bool = False
