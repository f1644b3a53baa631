"""A speaker network cut at its statistics pooling, so that each frame passes through its trunk about once."""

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
        parts = network_parts(source)
        self.fingerprint = str(parts["checksum"])[:16]
        self._trunk, self._head, self._bias = start_session(parts["trunk"], threads), parts["head"], parts["bias"]
        self._input = self._trunk.get_inputs()[0].name
        self.stride, self.channels, self.evidence_size = int(parts["stride"]), len(self._head) // 2, len(self._bias)
        self.context_frames = round(calibration.context_seconds * FRAME_RATE / self.stride) * self.stride

    def frame_outputs(self, features: np.ndarray) -> np.ndarray:
        if self.likelihood.subtract_mean:
            features = np.maximum(features, float(np.log(KALDI_POWER_FLOOR / self.likelihood.sample_scale**2)))
            features = features - features.mean(0)
        return _time_first(self._trunk.run(None, {self._input: features[None]})[0])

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


def network_parts(source: HubFile | Path) -> Parts:
    """Only a network that they reproduce has any."""
    try:
        return cached_parts(PARTS_KIND, source, _derive)
    except StreamdiarError:
        raise
    except Exception as error:  # onnxruntime's errors share no base class
        cause = str(error).strip().partition("\n")[0]
        name = source.name if isinstance(source, HubFile) else source
        raise StreamdiarError(f"{name} is not a speaker network that streamdiar can use: {cause}") from error


def _derive(path: Path) -> Parts:
    from streamdiar.networks.speaker_graph import derive

    return derive(path, np.random.default_rng(0).standard_normal((PROBE_FRAMES, BANDS), np.float32))


def _time_first(frames: np.ndarray) -> np.ndarray:
    return frames.reshape(-1, frames.shape[-1]).T
