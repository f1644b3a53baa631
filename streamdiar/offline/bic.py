"""The BIC paper's method III: cut at ΔBIC's peaks, then cluster the pieces until BIC says stop."""

from collections.abc import Iterable, Iterator

import numpy as np

from streamdiar.frontend.cepstra import Cepstra
from streamdiar.frontend.listener import read_speech
from streamdiar.inference.bic import BicComparer, frame_sums
from streamdiar.inference.changes import Cutter, Piece
from streamdiar.inference.evidence import Evidence
from streamdiar.models import load_detector
from streamdiar.offline.pieces import cluster_pieces
from streamdiar.settings import Settings
from streamdiar.turns import Turn

LONGEST_PIECE_FRAMES = 1000
MOST_FRAMES = 1000
LEAST_SECONDS = 3.0


def label(blocks: Iterable[np.ndarray], settings: Settings) -> Iterator[Turn]:
    return label_pieces(find_pieces(blocks, settings), settings)


def find_pieces(blocks: Iterable[np.ndarray], settings: Settings) -> Iterator[Piece]:
    cepstra = Cepstra.start(settings)
    cutter = Cutter.empty(cepstra.size, settings)

    def describe(_: np.ndarray, power: np.ndarray, features: np.ndarray) -> np.ndarray:
        return cepstra.of(power, features, settings.cepstra)

    for frames, rows in read_speech(blocks, load_detector(settings), describe, cepstra.size, settings):
        yield from cutter.add(frames, rows, LONGEST_PIECE_FRAMES, settings)
    yield from cutter.finish(settings)


def label_pieces(pieces: Iterable[Piece], settings: Settings) -> Iterator[Turn]:
    frames, sums = [], []
    for piece in pieces:
        frames.append(piece.frames)
        sums.append(frame_sums(piece.rows[None]))
    if frames:
        totals, comparer = Evidence.joined(*sums), BicComparer(settings.cluster_penalty, MOST_FRAMES)
        sums.clear()
        yield from cluster_pieces(comparer, totals, frames, LEAST_SECONDS, settings)
