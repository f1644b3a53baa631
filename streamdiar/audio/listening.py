"""A small copy of a recording that every browser plays."""

import io
from pathlib import Path

import av
import numpy as np

from streamdiar.audio.intake import Intake
from streamdiar.audio.sources import reopen_file
from streamdiar.clock import SAMPLE_RATE

BITS_PER_SECOND = 32_000  # constant, which is what lets a browser seek exactly in MP3
FAST_ENCODING = {"compression_level": "7"}


def listening_copy(path: Path, track: int | None = None) -> bytes:
    """Mono MP3 of what the engine heard, on the engine's clock."""
    file = io.BytesIO()
    with reopen_file(path, track) as source, av.open(file, "w", "mp3") as container:
        stream = container.add_stream("libmp3lame", SAMPLE_RATE, FAST_ENCODING, layout="mono")
        assert isinstance(stream, av.AudioStream)
        stream.cctx.bit_rate = BITS_PER_SECOND
        intake = Intake(source.rate, SAMPLE_RATE)
        for number, block in enumerate(intake.read(source.chunks)):
            unpadded = block[: max(1, intake.received * SAMPLE_RATE // intake.rate - number * SAMPLE_RATE)]
            frame = av.AudioFrame.from_ndarray(unpadded.clip(-1, 1).astype(np.float32)[None], "fltp", "mono")
            frame.rate = SAMPLE_RATE
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()
