"""A speaker network cut at its statistics pooling, so that each frame passes through its trunk about once."""

from functools import partial
from pathlib import Path

import numpy as np

from streamdiar.clock import FRAME_RATE
from streamdiar.errors import StreamdiarError
from streamdiar.frontend.features import BANDS
from streamdiar.inference.enhancement import enhance
from streamdiar.inference.evidence import Evidence
from streamdiar.networks.cache import Parts, cached_parts
from streamdiar.networks.hub import HubFile
from streamdiar.networks.sessions import start_session
from streamdiar.speakers.network.calibration import Calibration

PROBE_FRAMES = 400
PARTS_KIND = "speakers"
KALDI_POWER_FLOOR = float(np.finfo(np.float32).eps)


class SpeakerNetwork:
    """Any ONNX graph of the form: filterbanks, a trunk, mean and standard deviation over time, a linear head."""

    def __init__(self, source: HubFile | Path, calibration: Calibration, threads: int, tuning: str = "") -> None:
        self.likelihood, self.opening_cost, self.tuning = calibration, calibration.opening_cost, tuning
        self.name_odds = calibration.name_odds
        parts = network_parts(source, quantise=calibration.subtract_mean)  # its ranges are for such features
        self.fingerprint = str(parts["checksum"])[:16]
        self._trunk, self._head, self._bias = start_session(parts["trunk"], threads), parts["head"], parts["bias"]
        self._input = self._trunk.get_inputs()[0].name
        self.stride, self.channels, self.evidence_size = int(parts["stride"]), len(self._head) // 2, len(self._bias)
        self.context_frames = round(calibration.context_seconds * FRAME_RATE / self.stride) * self.stride

    def frame_outputs(self, features: np.ndarray) -> np.ndarray:
        if self.likelihood.subtract_mean:
            features = _centred(features, self.likelihood.sample_scale)
        return self._trunk.run(None, {self._input: features[None]})[0]

    def statistics(self, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Count, sum and sum of squares."""
        weights = weights[:, None]
        return np.concatenate([weights.sum(2, keepdims=True), weights @ outputs, weights @ outputs**2], 2)[:, 0]

    def observe(self, statistics: np.ndarray, weights: np.ndarray, seconds: np.ndarray) -> Evidence:
        return self.likelihood.observe(self.embed(enhance(statistics, weights)), weights @ seconds, seconds)

    def embed(self, statistics: np.ndarray) -> np.ndarray:
        """What the whole network would give for the frames behind each row of statistics."""
        moments = statistics[..., 1:] / statistics[..., :1]
        mean, square = moments[..., : self.channels], moments[..., self.channels :]
        np.sqrt(np.maximum(square - mean**2, self.likelihood.variance_floor), out=square)
        return moments @ self._head + self._bias


def network_parts(source: HubFile | Path, *, quantise: bool = True) -> Parts:
    """Only a network that they reproduce has any."""
    try:
        return cached_parts(PARTS_KIND if quantise else "speakers-float", source, partial(_derive, quantise=quantise))
    except StreamdiarError:
        raise
    except Exception as error:  # onnxruntime's errors share no base class
        cause = str(error).strip().partition("\n")[0]
        name = source.name if isinstance(source, HubFile) else source
        raise StreamdiarError(f"{name} is not a speaker network that streamdiar can use: {cause}") from error


def _derive(path: Path, *, quantise: bool) -> Parts:
    from streamdiar.networks.speaker_graph import derive
    from streamdiar.speakers.network.examples import example_features

    probe = np.random.default_rng(0).standard_normal((PROBE_FRAMES, BANDS), np.float32)
    return derive(path, probe, (lambda: [_centred(block, 1) for block in example_features()]) if quantise else None)


def _centred(features: np.ndarray, sample_scale: float) -> np.ndarray:
    features = np.maximum(features, float(np.log(KALDI_POWER_FLOOR / sample_scale**2)))
    return features - features.mean(0)
