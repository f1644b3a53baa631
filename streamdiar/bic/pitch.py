"""The BIC paper's method II: a turn is a stretch of one pitch class. A label is a range of pitch, and no more."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.ndimage import median_filter

from streamdiar.bic.dypsa import glottal_cycles
from streamdiar.bic.listener import read_speech
from streamdiar.bic.pieces import piece_turns
from streamdiar.clock import FRAME_SAMPLES, SAMPLE_RATE
from streamdiar.errors import StreamdiarError
from streamdiar.models import load_detector
from streamdiar.settings import Settings
from streamdiar.turns import Turn

CLASS_EDGES_HZ = (83, 167, 250, 333)  # the paper's periods of 12, 6, 4 and 3 ms
SMOOTHING_FRAMES = 101  # of voiced speech


def label(blocks: Iterable[np.ndarray], settings: Settings) -> Iterator[Turn]:
    heard = list(read_speech(blocks, load_detector(settings), _frame_pitch, 1, settings))
    frames, pitch = (np.concatenate(column) for column in zip(*heard, strict=True))
    voiced = np.flatnonzero(pitch)
    if not len(voiced):
        return
    smooth = median_filter(pitch[voiced, 0], SMOOTHING_FRAMES, mode="reflect")
    smooth = smooth.clip(CLASS_EDGES_HZ[0], CLASS_EDGES_HZ[-1] - 1)
    classes = np.digitize(smooth, CLASS_EDGES_HZ)
    counts = np.bincount(classes)
    common = smooth[counts[classes] >= min(SMOOTHING_FRAMES, counts.max())]
    smooth = smooth.clip(common.min(), common.max())  # a moment's high or low note is not a speaker
    edges = _class_edges(smooth, settings)
    nearest_voiced = np.searchsorted((frames[voiced[1:]] + frames[voiced[:-1]]) / 2, frames)
    classes = np.digitize(smooth, edges)[nearest_voiced]
    for number in np.unique(classes).tolist():
        yield from piece_turns(frames[classes == number], f"{edges[number - 1]}-{edges[number]}Hz")


def _frame_pitch(block: np.ndarray, power: np.ndarray, features: np.ndarray) -> np.ndarray:
    """(frames, 1) in hertz, or 0 where no glottal cycle is under way."""
    cycles, middles = glottal_cycles(block), np.arange(FRAME_SAMPLES // 2, len(block), FRAME_SAMPLES)
    if not len(cycles):
        return np.zeros((len(middles), 1))
    starts, ends = cycles.take(np.searchsorted(cycles[:, 1], middles), 0, mode="clip").T
    return (SAMPLE_RATE / (ends - starts) * ((starts <= middles) & (middles <= ends)))[:, None]


def _class_edges(pitch: np.ndarray, settings: Settings) -> list[int]:
    """The paper's classes. To meet a speaker count, the rarest joins a neighbour or the commonest is halved."""
    edges = list(CLASS_EDGES_HZ)
    while np.count_nonzero(counts := np.histogram(pitch, edges)[0]) > (settings.most_speakers or len(edges)):
        del edges[int(np.clip(counts.argmin(), 1, len(counts) - 1))]
    while (found := np.count_nonzero(counts := np.histogram(pitch, edges)[0])) < settings.least_speakers:
        number = int(counts.argmax()) + 1
        own = pitch[np.digitize(pitch, edges) == number].astype(int)
        if own.min() == own.max():
            raise StreamdiarError(
                f"the pitch varies too little to find {settings.least_speakers} speakers, only {found}"
            )
        edges.insert(number, max(int(np.median(own)), int(own.min()) + 1))
    return edges
