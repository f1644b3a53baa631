"""The process that decodes one upload: the file is its standard input, and messages for the page are its output."""

import json
import os
import signal
import sys
from itertools import batched

import numpy as np

from streamdiar.audio.sources import open_file
from streamdiar.errors import StreamdiarError
from streamdiar.server.protocol import ServerError
from streamdiar.server.uploads import HEADER
from streamdiar.viewer.sound import listen

PIECE_SECONDS = 5
NICENESS = 10  # live streams go first


def decode(name: str) -> None:
    with open_file(sys.stdin.buffer, lambda text: _say("warning", message=text), name=name) as source:
        _say("ready", seconds=source.seconds)
        for seconds in batched(listen(source), PIECE_SECONDS, strict=False):
            samples = np.concatenate([samples for samples, _ in seconds], dtype="<f4")
            _send(len(samples).to_bytes(4, "little") + samples.tobytes() + b"".join(mp3 for _, mp3 in seconds))
    _say("end")


def _say(kind: str, **fields: object) -> None:
    _send(json.dumps({"type": kind, **fields}))


def _send(message: str | bytes) -> None:
    data = message.encode() if isinstance(message, str) else message
    sys.stdout.buffer.write(HEADER.pack(isinstance(message, str), len(data)) + data)
    sys.stdout.buffer.flush()


def main() -> None:
    if sys.platform != "win32":
        os.nice(NICENESS)
        for number in (signal.SIGINT, signal.SIGPIPE):  # it ends with the server, and without a traceback
            signal.signal(number, signal.SIG_DFL)
    try:
        decode(sys.argv[1])
    except StreamdiarError as error:
        _send(ServerError("bad_audio", str(error)).to_json())


if __name__ == "__main__":
    main()
