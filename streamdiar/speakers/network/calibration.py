"""The few values that tell the engine how to feed a speaker network and how far to trust it."""

import json
import math
from copy import replace
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from streamdiar.errors import StreamdiarError
from streamdiar.files import read_text
from streamdiar.inference.gaussian import GaussianModel

MOST_CONTEXT_SECONDS = 10
MAY_BE_ZERO = ("context_seconds", "variance_floor", "drift_variance", "noise_variance")


@dataclass(frozen=True, kw_only=True)
class Calibration(GaussianModel):
    opening_cost: float
    """Log odds against one more speaker."""
    context_seconds: float
    """Earlier audio that the trunk hears with each step's."""
    subtract_mean: bool
    """Whether the network wants Kaldi's power floor, and each block's mean removed."""
    sample_scale: float
    """Full scale of the samples that it was trained on: 1, or 32768 for WeSpeaker's networks."""
    variance_floor: float
    """The least variance that its pooling layer gives."""


def read_calibration(path: Path, defaults: Calibration | None = None) -> Calibration:
    """A JSON object of Calibration's fields. Those that it leaves out are taken from `defaults`."""
    text = read_text(path, "utf-8")
    try:
        values = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise StreamdiarError(f"{path} is not JSON: {error}") from error
    if not isinstance(values, dict):
        raise StreamdiarError(f"{path} must hold a JSON object")
    names = [field.name for field in fields(Calibration)]
    for name, value in values.items():
        if name not in names:
            raise StreamdiarError(f"{path}: {name!r} is not one of {', '.join(names)}")
        if not _is_valid(name, value):
            raise StreamdiarError(f"{path}: {name} cannot be {json.dumps(value)}")
    return replace(defaults, **values) if defaults else Calibration(**values)


def _is_valid(name: str, value: Any) -> bool:
    if name == "subtract_mean":
        return isinstance(value, bool)
    if name == "opening_cost":
        return type(value) in (int, float) and abs(value) < math.inf
    limit = MOST_CONTEXT_SECONDS if name == "context_seconds" else math.inf
    return type(value) in (int, float) and (0 < value < limit or (value == 0 and name in MAY_BE_ZERO))
