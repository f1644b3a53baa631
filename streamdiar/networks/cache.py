"""The parts of a network, kept on disk: importing onnx and the hub's client would be half of every start."""

import hashlib
import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from streamdiar.errors import StreamdiarError
from streamdiar.files import write_atomically
from streamdiar.networks.hub import HubFile, checksum

type Parts = dict[str, np.ndarray]


def cached_parts(kind: str, source: HubFile | Path, derive: Callable[[Path], Parts]) -> Parts:
    """What `derive` makes of a model file, with its `checksum`. A damaged or read-only cache only costs time."""
    digest = source.sha256 if isinstance(source, HubFile) else checksum(source)
    name, recipe = f"{kind}-{digest[:16]}.npz", _recipe()
    # The archive's own checksums find damage, but zipfile and numpy report it in many ways.
    with suppress(Exception), np.load(_folder() / name) as saved:
        if saved["recipe"] == recipe:
            return dict(saved)
    parts = derive(source.fetch() if isinstance(source, HubFile) else source)
    parts |= {"checksum": np.array(digest), "recipe": np.array(recipe)}
    with suppress(OSError, ValueError, StreamdiarError):  # ValueError: a file is where the folder should be
        np.savez(archive := io.BytesIO(), **parts)  # type: ignore[arg-type]
        write_atomically(_folder() / name, archive.getvalue())
    return parts


def _folder() -> Path:
    from huggingface_hub import cached_assets_path

    return cached_assets_path("streamdiar", "networks", "parts")


def _recipe() -> str:
    """Changes with the code that derives the parts."""
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).hexdigest()
