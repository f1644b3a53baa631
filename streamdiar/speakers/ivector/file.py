"""An i-vector model as a .npz file: UBM, T, PLDA and the calibration values, each an array of numbers."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from streamdiar.errors import StreamdiarError
from streamdiar.networks.hub import checksum
from streamdiar.speakers.calibration_schema import checked
from streamdiar.speakers.ivector.mixture import Mixture
from streamdiar.speakers.ivector.model import IvectorCalibration, IvectorLikelihood, IvectorModel
from streamdiar.speakers.ivector.plda import Plda
from streamdiar.speakers.ivector.plp import PLP_SIZE
from streamdiar.speakers.ivector.variability import Variability

CALIBRATION = [field.name for field in fields(IvectorCalibration)]
# One letter for each axis: C components, F features, rank R, and D dimensions of PLDA.
AXES = {"shares": "C", "means": "CF", "variances": "CF", "matrix": "CFR", "mean": "R", "basis": "RD", "between": "D"}
SIGNED = ("means", "matrix", "mean", "basis")


def write_ivector_model(path: Path, mixture: Mixture, voices: IvectorLikelihood) -> None:
    arrays: dict[str, Any] = asdict(mixture) | {"matrix": voices.variability.matrix} | asdict(voices.plda)
    arrays = {name: array.astype(np.float32) for name, array in arrays.items()} | asdict(voices.calibration)
    np.savez(path, **arrays)


def read_ivector_model(path: Path) -> IvectorModel:
    fingerprint = checksum(path)[:16]
    try:
        with path.open("rb") as archive, np.lib.npyio.NpzFile(archive) as file:
            arrays = _checked(file)
            calibration = checked(IvectorCalibration, {name: file[name].item() for name in CALIBRATION if name in file})
    except Exception as error:  # the errors of zipfile, zlib and numpy share no base class
        raise StreamdiarError(f"{path} is not an i-vector model: {error}") from error
    voices = IvectorLikelihood(
        Variability(arrays["matrix"]),
        Plda(arrays["mean"], arrays["basis"], arrays["between"]),
        calibration,
    )
    mixture = Mixture(arrays["shares"], arrays["means"], arrays["variances"])
    return IvectorModel(mixture, voices, fingerprint)


def _checked(file: np.lib.npyio.NpzFile) -> dict[str, np.ndarray]:
    arrays, sizes = {}, {"F": PLP_SIZE}
    for name, axes in AXES.items():
        if name not in file:
            raise ValueError(f"it has no array {name!r}")
        array = arrays[name] = file[name].astype(np.float32)
        expected = tuple(sizes.setdefault(axis, size) for axis, size in zip(axes, array.shape, strict=False))
        if array.ndim != len(axes) or array.shape != expected or not array.size:
            raise ValueError(f"{name} cannot have the shape {array.shape}")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} must be finite")
        if name not in SIGNED and array.min() <= 0:
            raise ValueError(f"{name} must be positive")
    return arrays
