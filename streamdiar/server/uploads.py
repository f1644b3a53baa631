"""Files from the page. Each is held in a temporary file with no name, and decoded in a process of its own.

The page sends a frame of the file for each "more" of ours, then gets a piece of sound for each "more" of its own.
"""

import asyncio
import json
import os
import sys
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from struct import Struct
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import parse_qsl

from websockets.asyncio.server import ServerConnection

from streamdiar.server import limits
from streamdiar.server.protocol import ServerError, message_type

DECODE_PATH = "/v1/decode"
MOST_UPLOADS = 4
MOST_BYTES = 4 * 10**9  # of all the files that are held at one time
LONGEST_NAME = 200
HEADER = Struct("<?I")  # of each message from the decoder: whether it is text, and its length


class Uploads:
    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._sizes: dict[ServerConnection, int] = {}

    async def serve(self, socket: ServerConnection, query: str) -> None:
        name, size = parse_query(query)
        if len(self._sizes) >= MOST_UPLOADS or sum(self._sizes.values()) + size > MOST_BYTES:
            raise ServerError("busy", "the server has all the files that it may hold; try again later")
        self._sizes[socket] = size
        try:
            with TemporaryFile() as file:
                await self._receive(socket, file, size)
                async with _decoder(file, name) as messages:
                    await self._relay(socket, messages, name)
        except OSError as error:
            raise ServerError("internal", f"the server cannot hold {name}: {error.strerror}") from error
        finally:
            del self._sizes[socket]

    def stop(self) -> None:
        """The page sends a file again when it loses one."""
        for socket in self._sizes:
            socket.transport.abort()

    async def _receive(self, socket: ServerConnection, file: IO[bytes], size: int) -> None:
        while file.tell() < size:
            data = await self._exchange(socket, json.dumps({"type": "more"}))
            if not isinstance(data, bytes) or not 0 < len(data) <= size - file.tell():
                raise ServerError("bad_message", f"the file was said to have {size} bytes")
            await asyncio.to_thread(file.write, data)
        await asyncio.to_thread(file.seek, 0)

    async def _relay(self, socket: ServerConnection, messages: asyncio.StreamReader, name: str) -> None:
        """The decoder waits on its pipe, so it runs no further ahead than the page asks."""
        while True:
            message = await _read(messages, name)
            content = json.loads(message) if isinstance(message, str) else {"type": "piece"}
            match content["type"]:
                case "error":
                    raise ServerError(content["code"], content["message"])
                case "warning":
                    await socket.send(message)
                case "end":
                    return await socket.send(message)
                case _:
                    await self._exchange(socket, message)

    async def _exchange(self, socket: ServerConnection, message: str | bytes) -> str | bytes:
        """Send a message, and give the page's answer."""
        try:
            await asyncio.wait_for(socket.send(message), self._idle_seconds)
            while True:
                answer = await asyncio.wait_for(socket.recv(), self._idle_seconds)
                if isinstance(answer, bytes) or message_type(answer) != "keep_alive":
                    return answer
        except TimeoutError:
            raise ServerError("idle", f"the page was silent for {self._idle_seconds:g} s") from None


def parse_query(query: str) -> tuple[str, int]:
    given = dict(parse_qsl(query))
    name = "".join(filter(str.isprintable, given.get("name", "the file")[:LONGEST_NAME]))
    size = given.get("bytes", "")
    if not (size.isdecimal() and len(size) < 20):
        raise ServerError("bad_option", "bytes must be the file's size")
    if int(size) > MOST_BYTES:
        raise ServerError("too_large", f"{name} is over {MOST_BYTES / 1e9:g} GB; label it with streamdiar diarize")
    return name, int(size)


@asynccontextmanager
async def _decoder(file: IO[bytes], name: str) -> AsyncGenerator[asyncio.StreamReader]:
    command = sys.executable, "-P", "-m", "streamdiar.server.decoder", name
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    process = await asyncio.create_subprocess_exec(
        *command, stdin=file, stdout=asyncio.subprocess.PIPE, env=environment
    )
    assert process.stdout
    try:
        yield process.stdout
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()


async def _read(messages: asyncio.StreamReader, name: str) -> str | bytes:
    try:
        async with asyncio.timeout(limits.WORKER_SECONDS):
            is_text, length = HEADER.unpack(await messages.readexactly(HEADER.size))
            data = await messages.readexactly(length)
    except TimeoutError, asyncio.IncompleteReadError:
        raise ServerError("bad_audio", f"cannot read {name}: its decoder hung or crashed") from None
    return data.decode() if is_text else data
