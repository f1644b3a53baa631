"""How much CPU time speakers add to Whisper's own, on one thread, and the memory of both.

python -m benchmarks.transcription RECORDING --whisper small --model campplus --out transcript.txt
"""

import argparse
import resource
import time
from pathlib import Path
from typing import Any
from unittest import mock

from faster_whisper import WhisperModel

from streamdiar import Settings, transcribe
from streamdiar.offline.recording import prepare
from streamdiar.transcripts.whisper import Whisper


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--whisper", default="small")
    parser.add_argument("--model", default="builtin")
    parser.add_argument("--out", type=Path, help="keep the transcript")
    arguments = parser.parse_args()
    settings = prepare(Settings.for_mode("offline", None, {"model": arguments.model, "threads": 1}))
    whisper, own, in_whisper = Whisper(arguments.whisper, None, 1, print), WhisperModel.transcribe, 0.0

    def timed(*given: Any, **named: Any) -> Any:
        nonlocal in_whisper
        started = time.process_time()
        segments, info = own(*given, **named)
        segments = list(segments)
        in_whisper += time.process_time() - started
        return segments, info

    started = time.process_time()
    with mock.patch.object(WhisperModel, "transcribe", timed):
        transcript = transcribe(arguments.recording, None, settings, whisper=whisper)
    added = time.process_time() - started - in_whisper
    if arguments.out:
        transcript.save(arguments.out)
    print(f"{transcript.result.duration:.0f} s of audio; models are loaded beforehand")
    print(f"CPU seconds: Whisper {in_whisper:.1f}, all else {added:.1f} ({added / in_whisper:.0%} more)")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
