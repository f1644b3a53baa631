"""Raw audio: interleaved samples with no header, as a program, a pipe or a socket sends them."""

import io
import re
from collections.abc import Buffer
from dataclasses import dataclass
from functools import cache
from numbers import Integral

import numpy as np

from streamdiar.audio.intake import MOST_CHANNELS
from streamdiar.errors import StreamdiarError

DTYPES = {"s16le": "<i2", "s32le": "<i4", "f32le": "<f4", "mulaw": "u1", "alaw": "u1"}
ENCODINGS = {name: np.dtype(dtype).itemsize for name, dtype in DTYPES.items()}
"""The bytes in one sample of each."""
G711_SUBTYPES = {"mulaw": "ULAW", "alaw": "ALAW"}
# Four bytes or more, so that no more than one raw stream in a hundred million begins like one of them.
HEADERS = {
    "WAV": rb"RIFF|RIFX|RF64|riff",
    "WebM or Matroska": rb"\x1a\x45\xdf\xa3",
    "Ogg": rb"OggS",
    "FLAC": rb"fLaC",
    "MP3": rb"ID3[\x02-\x04]\x00",
    "MP4": rb"....(ftyp|styp|moof)",
    "AIFF": rb"FORM",
    "CAF": rb"caff",
    "AU": rb"\.snd",
    "AMR": rb"#!AMR",
    "WMA": rb"\x30\x26\xb2\x75",
    "FLV": rb"FLV\x01",
    "SPHERE": rb"NIST_1A",
}
HEADER_BYTES = 8


@dataclass
class RawDecoder:
    """One stream's bytes, cut anywhere, to samples."""

    encoding: str = "s16le"
    channels: int = 1
    held: bytes = b""  # of a sample that was cut
    start: bytes = b""  # the stream's first bytes

    def __post_init__(self) -> None:
        if not isinstance(self.encoding, str) or self.encoding not in ENCODINGS:
            raise StreamdiarError(f"encoding must be one of {', '.join(ENCODINGS)}, not {self.encoding!r:.40}")
        if not isinstance(self.channels, Integral) or not 1 <= self.channels <= MOST_CHANNELS:
            raise StreamdiarError(f"channels must be from 1 to {MOST_CHANNELS}, not {self.channels!r:.40}")

    @property
    def frame_bytes(self) -> int:
        return self.channels * ENCODINGS[self.encoding]

    def decode(self, data: Buffer) -> np.ndarray:
        """The (samples, channels) that these bytes complete. If they are refused, nothing has changed."""
        data = bytes(data)
        if len(self.start) < HEADER_BYTES:
            self.start = self._checked((self.start + data[:HEADER_BYTES])[:HEADER_BYTES])
        data = self.held + data
        whole = len(data) - len(data) % self.frame_bytes
        self.held = data[whole:]
        samples = np.frombuffer(memoryview(data)[:whole], DTYPES[self.encoding]).reshape(-1, self.channels)
        return _g711_table(self.encoding)[samples] if self.encoding in G711_SUBTYPES else samples

    def _checked(self, start: bytes) -> bytes:
        for kind, header in HEADERS.items():
            if re.match(header, start, re.DOTALL):
                raise StreamdiarError(
                    f"the audio begins like a file ({kind}), but must be raw {self.encoding} samples with no header: "
                    f"decode it first, as with ffmpeg -i FILE -f {self.encoding} -ac {self.channels} -ar RATE -"
                )
        return start


@cache
def _g711_table(encoding: str) -> np.ndarray:
    import soundfile

    codes, subtype = io.BytesIO(bytes(range(256))), G711_SUBTYPES[encoding]
    return soundfile.read(codes, dtype="int16", samplerate=8000, channels=1, format="RAW", subtype=subtype)[0]
