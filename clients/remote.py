"""Print who speaks in a WAV or FLAC file, as a server hears it: python clients/remote.py FILE [ws://HOST:PORT]"""

import asyncio
import sys

import soundfile

from streamdiar import StreamdiarError
from streamdiar.server.client import Client


async def main(path: str, url: str = "ws://localhost:7007") -> None:
    with soundfile.SoundFile(path) as file:
        client = Client(url, sample_rate=file.samplerate, channels=file.channels, encoding="f32le", live=False)
        async for update in client.stream(block.tobytes() for block in file.blocks(4096, dtype="float32")):
            for turn in update.final:
                print(f"{turn.start:.2f} {turn.end:.2f} {turn.speaker}", flush=True)


if __name__ == "__main__":
    try:
        asyncio.run(main(*sys.argv[1:])) if len(sys.argv) in (2, 3) else sys.exit(__doc__)
    except (StreamdiarError, soundfile.LibsndfileError) as error:
        sys.exit(str(error))
