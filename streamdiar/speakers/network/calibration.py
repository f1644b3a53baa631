"""The few values that tell the engine how to feed a speaker network and how far to trust it."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgspec

from streamdiar.errors import StreamdiarError
from streamdiar.files import read_text
from streamdiar.inference.gaussian import GaussianModel
from streamdiar.speakers.calibration_schema import checked


@dataclass(frozen=True, kw_only=True)
class Calibration(GaussianModel):
    opening_cost: float
    """Log odds against one more speaker."""
    name_odds: float
    """Log odds that a name needs: more for a network that hears many strangers as alike."""
    context_seconds: float
    """Earlier audio that the trunk hears with each step's."""
    subtract_mean: bool
    """Whether the network wants Kaldi's power floor, and each block's mean removed."""
    sample_scale: float
    """Full scale of the samples that it was trained on: 1, or 32768 for WeSpeaker's networks."""
    variance_floor: float
    """The least variance that its pooling layer gives."""

    def changes_from(self, usual: Calibration) -> str:
        """A digest of the values that differ, or nothing if none does."""
        changes = sorted(asdict(self).items() - asdict(usual).items())
        return hashlib.sha256(repr(changes).encode()).hexdigest()[:8] if changes else ""


def read_calibration(path: Path, defaults: Calibration | None = None) -> Calibration:
    """A JSON object of Calibration's fields. Those that it leaves out are taken from `defaults`."""
    try:
        values = msgspec.json.decode(read_text(path, "utf-8"), type=dict[str, Any])
        return checked(Calibration, (asdict(defaults) if defaults else {}) | values)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise StreamdiarError(f"{path} is not a calibration: {error}") from error
