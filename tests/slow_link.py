"""A narrow link in front of servers on loopback."""

import socket
import threading
import time
from contextlib import suppress

PACKET_BYTES = 4096


class SlowLink:
    """Passes each connection to `port`, which may be changed, at so many bits a second each way."""

    def __init__(self, port, bits_a_second=float("inf")):
        self.port, self._bits_a_second, self._sockets = port, bits_a_second, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"ws://127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _hang_up(self._listener, *self._sockets)

    def _accept(self):
        with suppress(OSError):
            while True:
                self._sockets.append(near := self._listener.accept()[0])
                self._sockets.append(far := socket.create_connection(("127.0.0.1", self.port)))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while packet := source.recv(PACKET_BYTES):
                time.sleep(8 * len(packet) / self._bits_a_second)
                sink.sendall(packet)
        _hang_up(source, sink)


def _hang_up(*sockets):
    for end in sockets:
        with end, suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
