"""The BIC paper's method III: cut at ΔBIC's peaks, then cluster the pieces until BIC says stop."""

from collections.abc import Iterable, Iterator

import numpy as np

from streamdiar.bic.cepstra import Cepstra
from streamdiar.bic.changes import Cutter, Piece
from streamdiar.bic.criterion import BicComparer, frame_sums, likelihood_terms, log_likelihoods
from streamdiar.bic.listener import read_speech
from streamdiar.bic.pieces import cluster_pieces, speaker_turns
from streamdiar.inference.evidence import Evidence
from streamdiar.models import load_detector
from streamdiar.settings import Settings
from streamdiar.turns import Turn

LONGEST_PIECE_FRAMES = 1000
MOST_FRAMES = 4000
CLUSTERED_FRAMES = 100
PIECES_EACH = 3  # for each speaker asked for, so many are clustered, however short they are
REASSIGNMENTS = 3
FIRST_SHARE = 0.6  # of the penalty: the last merges wait until reassignment has made the clusters purer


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
        totals = Evidence.joined(*sums)
        sums.clear()
        yield from speaker_turns(frames, _find_speakers(totals, settings))


def _find_speakers(pieces: Evidence, settings: Settings) -> np.ndarray:
    """Short pieces are too unlike anything to cluster, so they join their likeliest cluster afterwards."""
    enough = np.sort(pieces.weight)[-min(len(pieces.weight), PIECES_EACH * settings.least_speakers)]
    long = np.flatnonzero(pieces.weight >= min(CLUSTERED_FRAMES, enough))
    penalty = settings.penalties[1]
    clusters = cluster_pieces(BicComparer(FIRST_SHARE * penalty, MOST_FRAMES), pieces.rows(long), settings)
    groups = _reassign(pieces, long, clusters)
    speakers = cluster_pieces(BicComparer(penalty, MOST_FRAMES), pieces.grouped(groups), settings)[groups]
    return _reassign(pieces, np.arange(len(speakers)), speakers)


def _reassign(pieces: Evidence, members: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Each piece's likeliest cluster, starting from those of some `members`. No cluster is left empty."""
    for _ in range(REASSIGNMENTS):
        terms = likelihood_terms(pieces.rows(members).grouped(clusters))
        best = log_likelihoods(pieces, terms).argmax(1)
        while (emptied := ~np.isin(clusters, best)).any():
            best[members[emptied]] = clusters[emptied]
        members, clusters = np.arange(len(best)), best
    return clusters
