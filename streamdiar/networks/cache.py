"""The parts of a network, kept on disk: importing onnx and the hub's client would be half of every start."""

import hashlib
import io
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from streamdiar.files import write_atomically
from streamdiar.heap import give_memory_back
from streamdiar.networks.hub import HubFile, checksum

type Parts = dict[str, np.ndarray]

OTHER_RELEASES_KEPT_SECONDS = 7 * 24 * 3600
CACHE_FAULTS = OSError, ValueError  # the second: a file is where the folder should be, or a write failed


def cached_parts(kind: str, source: HubFile | Path, derive: Callable[[Path], Parts]) -> Parts:
    """What `derive` makes of a model file, with its `checksum`. A damaged or read-only cache only costs time."""
    digest = source.sha256 if isinstance(source, HubFile) else checksum(source)
    name = _name(kind, digest)
    # The archive's own checksums find damage, but zipfile and numpy report it in many ways.
    with suppress(Exception), np.load(_folder() / name) as saved:
        return dict(saved)
    parts = derive(source.fetch() if isinstance(source, HubFile) else source)
    give_memory_back()  # or a first stream would hold twice the memory of later ones, for as long as it runs
    parts["checksum"] = np.array(digest)
    np.savez(archive := io.BytesIO(), **parts)  # type: ignore[arg-type]
    with suppress(*CACHE_FAULTS):
        for other in _folder().glob(f"{name.rpartition('-')[0]}*.npz"):
            if time.time() - other.stat().st_mtime > OTHER_RELEASES_KEPT_SECONDS:
                other.unlink()
    keep(name, archive.getvalue())
    return parts


def has_parts(kind: str, source: HubFile) -> bool:
    with suppress(*CACHE_FAULTS):
        return (_folder() / _name(kind, source.sha256)).is_file()
    return False


def keep(name: str, content: bytes) -> None:
    with suppress(*CACHE_FAULTS):
        write_atomically(_folder() / name, content)


def recall(name: str, seconds: float) -> bytes | None:
    """What was kept under that name, if it was at most that long ago."""
    with suppress(*CACHE_FAULTS):
        if abs(time.time() - (_folder() / name).stat().st_mtime) <= seconds:
            return (_folder() / name).read_bytes()
    return None


def _name(kind: str, digest: str) -> str:
    """Two releases on one machine must not keep replacing each other's parts."""
    return f"{kind}-{digest[:16]}-{_recipe()[:8]}.npz"


def _folder() -> Path:
    from huggingface_hub import cached_assets_path

    return cached_assets_path("streamdiar", "networks", "parts")


def _recipe() -> str:
    """Changes with the code that derives the parts."""
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).hexdigest()
