"""streamdiar tells who is speaking, as they speak."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamdiar.diarization import Diarization
from streamdiar.errors import StreamdiarError
from streamdiar.settings import Settings
from streamdiar.turns import Alias, Attribution, Event, Turn, Update, join_turns

if TYPE_CHECKING:
    from streamdiar.online.diarizer import Diarizer
    from streamdiar.recordings import Batch, diarize, diarize_many
    from streamdiar.transcription import transcribe
    from streamdiar.transcripts.transcript import Transcript

__all__ = [
    "Alias",
    "Attribution",
    "Batch",
    "Diarization",
    "Diarizer",
    "Event",
    "Settings",
    "StreamdiarError",
    "Transcript",
    "Turn",
    "Update",
    "diarize",
    "diarize_many",
    "join_turns",
    "transcribe",
]
_LAZY = {
    "Batch": "streamdiar.recordings",
    "transcribe": "streamdiar.transcription",
    "Transcript": "streamdiar.transcripts.transcript",
    "diarize_many": "streamdiar.recordings",
    "Diarizer": "streamdiar.online.diarizer",
    "diarize": "streamdiar.recordings",
}


def __getattr__(name: str) -> Any:
    # numpy and onnxruntime load on first use: `--help` stays quick, and `--threads` can still reach BLAS.
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
