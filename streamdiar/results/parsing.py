"""JSON from a file that anyone may have written or edited."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from streamdiar.errors import StreamdiarError

MOST_VALUES = 8_000_000  # more than a real file of the largest size has; `[[],[],…]` would cost gigabytes
SPACE = re.compile(r"[\s\ufeff]*")  # cat keeps each file's byte-order mark


class BadJsonError(StreamdiarError):
    pass


def documents(text: str, source: object) -> Iterator[Any]:
    """Each JSON value in a text: there are several in JSON Lines, and in what Vosk prints."""
    if sum(map(text.count, "[{,")) > MOST_VALUES:
        raise StreamdiarError(f"{source} has over {MOST_VALUES:,} values, which is the limit")
    decoder, position = json.JSONDecoder(strict=False), 0  # unlike msgspec's, it takes the NaN that WhisperX writes
    while (space := SPACE.match(text, position)) and space.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise BadJsonError(f"{source}, line {error.lineno}: not JSON ({error.msg})") from error
        except (RecursionError, ValueError) as error:
            raise StreamdiarError(f"{source} is nested too deeply, or holds too long a number") from error
        yield value


def checked[T](data: Any, schema: type[T], source: object) -> T:
    try:
        return msgspec.convert(data, schema)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise StreamdiarError(f"{source}: {error}") from error
