"""The two teachers. Each embeds (excerpts, samples) of clean speech at unit level."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import scipy.fft
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn

from streamdiar.clock import FRAME_SAMPLES, SAMPLE_RATE
from streamdiar.frontend.features import WINDOW_SAMPLES, log_mel
from streamdiar.networks.sessions import start_session
from training.bank import unit

RESEMBLYZER_LEVEL = 10 ** (-26 / 20)
RESEMBLYZER_BANDS = 40


class Resemblyzer(nn.Module):
    """Resemble AI's encoder, from the weights in their package. Its code needs libraries that no longer install."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.linear = nn.LSTM(RESEMBLYZER_BANDS, 256, 3, batch_first=True), nn.Linear(256, 256)
        file = distribution("resemblyzer").locate_file("resemblyzer/pretrained.pt")
        weights = torch.load(str(file), "cpu", weights_only=False)  # its format is older than that option
        self.load_state_dict({name: weights["model_state"][name] for name in self.state_dict()})
        self.window = RESEMBLYZER_LEVEL * np.hanning(WINDOW_SAMPLES + 1)[:-1].astype(np.float32)
        self.filters = _slaney_filters()

    @torch.no_grad()
    def forward(self, excerpts: np.ndarray) -> np.ndarray:
        def bands(samples: np.ndarray) -> np.ndarray:
            spectrum = scipy.fft.rfft(sliding_window_view(samples, WINDOW_SAMPLES)[::FRAME_SAMPLES] * self.window)
            return (spectrum.real**2 + spectrum.imag**2) @ self.filters

        _, (hidden, _) = self.lstm(torch.from_numpy(np.stack(list(map(bands, excerpts)))))
        return unit(self.linear(hidden[-1]).relu().numpy())


class Shipped:
    def __init__(self, weights: Path) -> None:
        self._session = start_session(np.fromfile(weights, np.uint8), 1)

    def __call__(self, excerpts: np.ndarray) -> np.ndarray:
        return self.from_features(np.stack(list(map(log_mel, excerpts))))

    def from_features(self, features: np.ndarray) -> np.ndarray:
        return unit(np.concatenate([self._session.run(None, {"features": one[None]})[0] for one in features]))


def _slaney_filters() -> np.ndarray:
    """Triangles of equal area, on a scale that is linear up to 1 kHz and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / step, RESEMBLYZER_BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(WINDOW_SAMPLES, 1 / SAMPLE_RATE)
    filters = [np.interp(hertz, three, [0, 2 / (three[2] - three[0]), 0]) for three in sliding_window_view(edges, 3)]
    return np.array(filters, np.float32).T
