"""streamdiar tells who is speaking, as they speak."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamdiar.errors import StreamdiarError
from streamdiar.settings import Settings
from streamdiar.turns import Alias, Attribution, Turn, Update, join_turns

if TYPE_CHECKING:
    from streamdiar.online.diarizer import Diarizer

__all__ = ["Alias", "Attribution", "Diarizer", "Settings", "StreamdiarError", "Turn", "Update", "join_turns"]


def __getattr__(name: str) -> Any:
    # numpy and onnxruntime load on first use: `--help` stays quick, and `--threads` can still reach BLAS.
    if name == "Diarizer":
        return import_module("streamdiar.online.diarizer").Diarizer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
