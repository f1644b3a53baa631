"""A websocket whose audio need not wake a task for each frame. Callers send fifty frames for each step."""

from collections.abc import Callable

from websockets.asyncio.server import ServerConnection
from websockets.frames import Frame, Opcode
from websockets.protocol import Event


class AudioConnection(ServerConnection):
    take_audio: Callable[[bytes], None] | None = None
    """Gets binary messages in place of `recv`, until any other frame comes, which keeps them all in order."""

    async def recv_after_audio(self, take_audio: Callable[[bytes], None] | None) -> str | bytes:
        self.take_audio = take_audio
        try:
            return await self.recv()  # with a message already queued, it returns before another can come
        finally:
            self.take_audio = None

    def process_event(self, event: Event) -> None:
        """websockets does not document this hook. If it stops calling it, every frame goes by way of `recv`."""
        if self.take_audio and isinstance(event, Frame) and event.opcode is Opcode.BINARY and event.fin:
            self.take_audio(bytes(event.data))
        else:
            self.take_audio = None
            super().process_event(event)
