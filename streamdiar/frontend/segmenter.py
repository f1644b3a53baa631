"""segmentation-3.0 for a stream: each sample is filtered once, and a pass can go on from where the last one stopped.

The network normalises its window, filters it, and keeps the largest magnitude of every three outputs.
Filtering is linear, so we filter raw samples and keep the middle and half-range of each three. For any
window, max |gain * (output + offset)| is then gain * (|middle + offset| + half-range), exactly.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from streamdiar.errors import StreamdiarError
from streamdiar.frontend import segmenter_graph as graph
from streamdiar.frontend.segmenter_graph import FILTER_STRIDE, FILTERS
from streamdiar.runtime import HubFile, read_network, start_session, subgraph

SEGMENTATION = HubFile(
    "onnx-community/pyannote-segmentation-3.0",
    "onnx/model.onnx",
    "733a93b6473d019a773298e08cefa686894b1854",
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
    ways_out="pass a copy of that file with --activity-model, or use --activity energy, which needs no download",
)

ROW_SAMPLES = 3 * FILTER_STRIDE
FILTER_HISTORY = 250  # samples that `filter` needs before those that it is asked about
OUTPUT_ROWS = 9
OUTPUT_FIELD = 991  # samples
QUIETEST_LEVEL = 3e-5  # about the last bit of 16-bit audio: anything fainter is not amplified further

_ROWS_IN = ["middle", "half_range", "offset", "gain"]


@dataclass
class Context:
    """What the network has made of the audio before a pass: how it normalises, and its forward LSTMs' states."""

    level: float
    offset: np.ndarray  # (FILTERS,)
    scalings: np.ndarray  # (6, FILTERS): a scale and a shift for each normalisation, padded to the widest
    states: np.ndarray

    @classmethod
    def blank(cls) -> Self:
        shapes = FILTERS, (len(graph.SCALINGS), FILTERS), (len(graph.STATES), 1, 1, graph.HIDDEN)
        return cls(QUIETEST_LEVEL, *(np.zeros(shape, np.float32) for shape in shapes))


class Segmenter:
    def __init__(self, path: Path, threads: int) -> None:
        original = read_network(path)
        try:
            rewrite = graph.Rewrite(original)
        except (ValueError, KeyError) as error:
            raise StreamdiarError(f"{path} is not the ONNX export of segmentation-3.0") from error
        self._scale, self._shift, self._filter_sums = rewrite.sample_scale, rewrite.sample_shift, rewrite.filter_sums
        self._filters, self._whole, self._continued, self._recurrent = (
            start_session(subgraph(rewrite.network, inputs, outputs), threads)
            for inputs, outputs in (
                (["samples"], ["middle_out", "half_range_out"]),
                (_ROWS_IN, ["features", *graph.SCALINGS]),
                ([*_ROWS_IN, *graph.SCALINGS], ["features"]),
                (["features", "lengths", *graph.STATES], ["classes", *graph.NEXT_STATES]),
            )
        )

    def filter(self, samples: np.ndarray) -> list[np.ndarray]:
        """Middles and half-ranges, each (rows, FILTERS), for the samples after the first FILTER_HISTORY."""
        return [part[0] for part in self._filters.run(None, {"samples": samples[None, None]})]

    def classify(self, samples: np.ndarray, rows: list[np.ndarray], passed: int) -> tuple[np.ndarray, Context]:
        """Probabilities (outputs, 7) of nobody, A, B, C, AB, AC and BC in a window and its filtered rows.

        The context is that of the audio after the first `passed` outputs.
        """
        context = Context.blank()
        context.level = level(samples)
        context.offset = (self._shift * context.level / self._scale - float(samples.mean())) * self._filter_sums
        features, *scalings = self._whole.run(None, self._rows_in(rows, context))
        for padded, scaling in zip(context.scalings, scalings, strict=True):
            padded[: scaling.size] = scaling.ravel()
        return self._recur(features, context, passed), context

    def go_on(self, context: Context, rows: list[np.ndarray], passed: int) -> np.ndarray:
        """The same for the rows after a context, which moves on by `passed` outputs. The voices keep their order."""
        inputs = self._rows_in(rows, context)
        for index, name in enumerate(graph.SCALINGS):
            inputs[name] = context.scalings[index, None, : graph.NORM_CHANNELS[index // 2], None]
        return self._recur(self._continued.run(None, inputs)[0], context, passed)

    def _rows_in(self, rows: list[np.ndarray], context: Context) -> dict[str, np.ndarray]:
        gain = np.array(self._scale / context.level, np.float32)
        return dict(zip(_ROWS_IN, (rows[0][None], rows[1][None], context.offset, gain), strict=True))

    def _recur(self, features: np.ndarray, context: Context, passed: int) -> np.ndarray:
        inputs = {"features": features, "lengths": np.array([passed, len(features) - passed], np.float32)}
        classes, *states = self._recurrent.run(None, inputs | dict(zip(graph.STATES, context.states, strict=True)))
        context.states = np.array(states)
        return classes


def level(samples: np.ndarray) -> float:
    centred = samples - samples.mean()
    return max(math.sqrt(centred @ centred / len(samples)), QUIETEST_LEVEL)
