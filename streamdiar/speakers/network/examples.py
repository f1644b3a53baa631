"""Audio on which a network's ranges are measured: the bundled demo, as it is and as worse channels would bring it."""

from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
import soxr

from streamdiar.audio.sources import open_file
from streamdiar.clock import FRAME_SAMPLES, SAMPLE_RATE
from streamdiar.frontend.features import WINDOW_SAMPLES, log_mel

DEMO = Path(__file__).parents[2] / "cli" / "demo.opus"
BLOCKS, BLOCK_FRAMES = 30, 200
TELEPHONE_RATE = 8000


def example_features() -> list[np.ndarray]:
    with open_file(DEMO) as demo:
        samples = np.concatenate(list(demo.chunks)).ravel().astype(np.float32)
    samples = soxr.resample(samples, demo.rate, SAMPLE_RATE)
    length = (BLOCK_FRAMES - 1) * FRAME_SAMPLES + WINDOW_SAMPLES
    starts = np.linspace(0, len(samples) - length, BLOCKS).astype(int)
    channels: Iterator[Callable[[np.ndarray], np.ndarray]] = cycle(
        [np.copy, _telephone, _noisy, _gated, _faint, lambda block: _telephone(_noisy(block))]
    )
    return [log_mel(next(channels)(samples[start : start + length])) for start in starts]


def _telephone(block: np.ndarray) -> np.ndarray:
    return soxr.resample(soxr.resample(block, SAMPLE_RATE, TELEPHONE_RATE), TELEPHONE_RATE, SAMPLE_RATE)


def _noisy(block: np.ndarray) -> np.ndarray:
    return block + 0.3 * block.std() * np.random.default_rng(0).standard_normal(len(block), np.float32)


def _gated(block: np.ndarray) -> np.ndarray:
    """Speech after digital silence."""
    return block * (np.arange(len(block)) > 0.4 * len(block))


def _faint(block: np.ndarray) -> np.ndarray:
    """40 dB down, in 16 bits."""
    return np.round(block * 2**15 / 100) / 2**15
