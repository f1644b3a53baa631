"""segmentation-3.0 for a stream: each sample is filtered once, and a pass can go on from where the last one stopped.

The network normalises its window, filters it, and keeps the largest magnitude of every three outputs.
Filtering is linear, so we filter raw samples and keep the middle and half-range of each three. For any
window, max |gain * (output + offset)| is then gain * (|middle + offset| + half-range), exactly.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from streamdiar.networks import segmenter_layout as layout
from streamdiar.networks.cache import Parts, cached_parts
from streamdiar.networks.hub import HubFile
from streamdiar.networks.segmenter_layout import FILTER_STRIDE, FILTERS
from streamdiar.networks.sessions import start_session

SEGMENTATION = HubFile(
    "onnx-community/pyannote-segmentation-3.0",
    "onnx/model.onnx",
    "733a93b6473d019a773298e08cefa686894b1854",
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
    advice="Try again, pass a copy of that file with --activity-model, or use --activity energy, which needs none",
)

ROW_SAMPLES = 3 * FILTER_STRIDE
FILTER_HISTORY = 250  # samples that `filter` needs before those that it is asked about
OUTPUT_ROWS = 9
OUTPUT_FIELD = 991  # samples
QUIETEST_LEVEL = 3e-5  # about the last bit of 16-bit audio: anything fainter is not amplified further


@dataclass
class Context:
    """What the network has made of the audio before a pass: how it normalises, and its forward LSTMs' states."""

    level: float
    offset: np.ndarray  # (FILTERS,)
    scalings: np.ndarray  # (6, FILTERS): a scale and a shift for each normalisation, padded to the widest
    states: np.ndarray

    @classmethod
    def blank(cls) -> Self:
        shapes = FILTERS, (len(layout.SCALINGS), FILTERS), (len(layout.STATES), 1, 1, layout.HIDDEN)
        return cls(QUIETEST_LEVEL, *(np.zeros(shape, np.float32) for shape in shapes))


class Segmenter:
    def __init__(self, source: HubFile | Path, threads: int) -> None:
        parts = cached_parts("segmenter", source, _derive)
        (self._scale, self._shift), self._filter_sums = parts["sample_scaling"].tolist(), parts["filter_sums"]
        self._filters, self._whole, self._continued, self._recurrent = (
            start_session(parts[name], threads) for name in ("filters", "whole", "continued", "recurrent")
        )

    def filter(self, samples: np.ndarray) -> list[np.ndarray]:
        """Middles and half-ranges, each (rows, FILTERS), for the samples after the first FILTER_HISTORY."""
        return list(self._filters.run(None, {"samples": samples}))

    def classify(self, samples: np.ndarray, rows: list[np.ndarray], passed: int) -> tuple[np.ndarray, Context]:
        """Probabilities (outputs, 7) of nobody, A, B, C, AB, AC and BC in a window and its filtered rows.

        The context is that of the audio after the first `passed` outputs.
        """
        features, context = self._normalise(samples, rows)
        classes, context.states = self._recur(features, context.states, passed)
        return classes, context

    def classify_together(self, windows: Iterable[tuple[np.ndarray, list[np.ndarray]]]) -> np.ndarray:
        """(windows, outputs, 7) for several of one length, which share the LSTMs' steps and so cost a third less."""
        features = np.concatenate([self._normalise(*window)[0] for window in windows], 1)
        classes, _ = self._recur(features, Context.blank().states.repeat(features.shape[1], 2), 1)
        return classes.reshape(*features.shape[:2], -1).swapaxes(0, 1)

    def go_on(self, context: Context, rows: list[np.ndarray], passed: int) -> np.ndarray:
        """As `classify`, for the rows after a context, which moves on by `passed` outputs. It keeps its speakers."""
        inputs = self._rows_in(rows, context)
        for index, name in enumerate(layout.SCALINGS):
            inputs[name] = context.scalings[index, : layout.NORM_CHANNELS[index // 2]]
        classes, context.states = self._recur(self._continued.run(None, inputs)[0], context.states, passed)
        return classes

    def _normalise(self, samples: np.ndarray, rows: list[np.ndarray]) -> tuple[np.ndarray, Context]:
        """What the LSTMs hear of a window, and how that was normalised."""
        context = Context.blank()
        context.level = level(samples)
        context.offset = (self._shift * context.level / self._scale - float(samples.mean())) * self._filter_sums
        features, *scalings = self._whole.run(None, self._rows_in(rows, context))
        for padded, scaling in zip(context.scalings, scalings, strict=True):
            padded[: len(scaling)] = scaling
        return features, context

    def _rows_in(self, rows: list[np.ndarray], context: Context) -> dict[str, np.ndarray]:
        gain = np.array(self._scale / context.level, np.float32)
        return dict(zip(layout.ROWS, (*rows, context.offset, gain), strict=True))

    def _recur(self, features: np.ndarray, states: np.ndarray, passed: int) -> tuple[np.ndarray, np.ndarray]:
        inputs = {"features": features, "lengths": np.array([passed, len(features) - passed], np.float32)}
        classes, *later = self._recurrent.run(None, inputs | dict(zip(layout.STATES, states, strict=True)))
        return classes, np.array(later)


def _derive(path: Path) -> Parts:
    from streamdiar.networks.segmenter_graph import derive

    return derive(path)


def level(samples: np.ndarray) -> float:
    centred = samples - samples.mean()
    return max(math.sqrt(centred @ centred / len(samples)), QUIETEST_LEVEL)
