"""A worker process: it holds the models and its share of the streams, and answers one call at a time."""

import os
import pickle
import signal
import sys
import traceback
from typing import Any

from streamdiar.errors import StreamdiarError
from streamdiar.heap import give_memory_back
from streamdiar.server.pipes import LENGTH, Reply, pack
from streamdiar.server.protocol import ServerError


class Streams:
    def __init__(self) -> None:
        self._streams: dict[int, Any] = {}

    def answer(self, number: int, verb: str, *arguments: Any) -> Reply:
        try:
            return self._obey(number, verb, *arguments) or Reply()
        except ServerError as error:
            return Reply(error=error)
        except (StreamdiarError, OSError) as error:
            if verb == "warm_up":
                return Reply(error=ServerError("internal", str(error)))
            traceback.print_exc()
        except Exception:  # one stream's fault must not end the others
            traceback.print_exc()
        return Reply(error=ServerError("internal", "the server failed on this stream; its log has the cause"))

    def _obey(self, number: int, verb: str, *arguments: Any) -> Reply | None:
        from streamdiar.server import streams  # slow, so it waits until signals are ignored

        if verb == "warm_up":
            streams.warm_up(*arguments)
            give_memory_back()
        elif verb == "close":
            if self._streams.pop(number, None) and not self._streams:
                give_memory_back()
        elif verb == "open":
            request, is_diart, saved = arguments
            self._streams[number] = (streams.DiartStream if is_diart else streams.Stream)(request)
            return self._streams[number].open(saved)
        else:
            return getattr(self._streams[number], verb)(*arguments)
        return None


def main() -> None:
    """Ends when its input does. Ctrl-C and systemd signal the whole group, and the last checkpoints are made here."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    calls, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not write into the replies
    streams = Streams()
    try:
        while True:
            (size,) = LENGTH.unpack(calls.read(LENGTH.size).ljust(LENGTH.size, b"\0"))
            replies.write(pack(streams.answer(*pickle.loads(calls.read(size)))))
            replies.flush()
    except EOFError, OSError, pickle.UnpicklingError:  # the server has gone
        os._exit(0)


if __name__ == "__main__":
    main()
