"""Does a turn's confidence tell how often its label is right?

A turn is right if, under the best pairing of labels with people, its person speaks for most of the time in it that
anyone does. Turns where the reference has no speech at all are left out.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.speech import speaking
from streamdiar import Turn
from streamdiar.clock import FRAME_RATE

EDGES = (0, 0.6, 0.75, 0.85, 0.95, 1.001)
COLUMNS = [f"{low:g} to {min(high, 1):g}" for low, high in zip(EDGES, EDGES[1:], strict=False)]


def judge(reference: list[Turn], found: list[Turn]) -> list[tuple[float, bool]]:
    """Each turn's confidence, and whether it is right."""
    if not found:
        return []
    frames = round(max(turn.end for turn in (*reference, *found)) * FRAME_RATE)
    truth, given = np.array(list(speaking(reference, frames).values())), speaking(found, frames)
    rows, columns = linear_sum_assignment(np.array(list(given.values()), float) @ truth.T, maximize=True)
    person = {list(given)[row]: truth[column] for row, column in zip(rows, columns, strict=True)}
    anyone, judged = truth.any(0), []
    for turn in found:
        span = slice(round(turn.start * FRAME_RATE), round(turn.end * FRAME_RATE))
        if spoken := anyone[span].sum():
            judged.append((turn.confidence, turn.speaker in person and person[turn.speaker][span].sum() > spoken / 2))
    return judged


def cells(judged: list[tuple[float, bool]]) -> list[str]:
    confidence, right = np.array(judged).reshape(-1, 2).T
    bins = [np.digitize(confidence, EDGES) == number for number in range(1, len(EDGES))]
    return [f"{right[own].mean():.0%} of {own.sum()}" if own.any() else "" for own in bins]
