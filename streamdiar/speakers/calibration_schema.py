"""What the values of a speaker model's calibration may be."""

from dataclasses import fields
from functools import cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta

LARGEST = 1e9  # bounds also keep out infinity and NaN
type Positive = Annotated[float, Meta(gt=0, le=LARGEST)]
type Variance = Annotated[float, Meta(ge=0, le=LARGEST)]

# Any other float must be positive.
EXCEPTIONS = {
    "opening_cost": Annotated[float, Meta(ge=-LARGEST, le=LARGEST)],
    "name_odds": Annotated[float, Meta(ge=-LARGEST, le=LARGEST)],
    "context_seconds": Annotated[float, Meta(ge=0, le=10)],
    "variance_floor": Variance,
    "drift_variance": Variance,
    "noise_variance": Variance,
}


def checked[T](calibration: type[T], values: dict[str, Any]) -> T:
    """That dataclass with those values, or a msgspec.ValidationError. A field with a default may be left out."""
    converted = msgspec.to_builtins(msgspec.convert(values, _schema(calibration)))  # type: ignore[arg-type]
    return msgspec.convert(converted, calibration)


@cache
def _schema(calibration: Any) -> type[msgspec.Struct]:
    kinds = {field.name: Positive if field.type is float else field.type for field in fields(calibration)}
    optional: list[Any] = [(name, EXCEPTIONS.get(name, kind), msgspec.UNSET) for name, kind in kinds.items()]
    return msgspec.defstruct("Calibration", optional, forbid_unknown_fields=True)
