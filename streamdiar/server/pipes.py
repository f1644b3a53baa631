"""What the server and its workers say to each other. It is pickled, which is safe only because both ends are ours."""

import pickle
import struct
from dataclasses import dataclass, field
from typing import Any

from streamdiar.server.protocol import ServerError

LENGTH = struct.Struct("<I")


@dataclass(frozen=True)
class Reply:
    messages: list[str] = field(default_factory=list)  # for the client
    wanted: int = 0  # bytes of audio before the next step
    error: ServerError | None = None  # follows the messages, and ends the stream


def pack(value: Any) -> bytes:
    data = pickle.dumps(value)
    return LENGTH.pack(len(data)) + data
