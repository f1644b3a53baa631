"""One VB-HMM over a whole recording, started by agglomerative clustering."""

from collections.abc import Callable, Iterable
from copy import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from streamdiar.enrolment import load_voices
from streamdiar.frontend.chunks import Chunk, read_chunks
from streamdiar.inference import vbhmm
from streamdiar.inference.clustering import CountPrior, agglomerate, one_hot
from streamdiar.inference.decisions import choose_speakers, confidences, make_turns
from streamdiar.inference.evidence import Evidence
from streamdiar.inference.grouping import cluster_groups
from streamdiar.models import load_models
from streamdiar.settings import Settings
from streamdiar.speakers.model import SpeakerModel
from streamdiar.speakers.observations import Observations, sustained
from streamdiar.speakers.recognition import recognise
from streamdiar.speakers.voices import NamedVoices
from streamdiar.turns import Turn, anonymous

PIECE_SEGMENTS = 8  # clustering starts from about two seconds: enough to tell a voice, and seldom two
ITERATIONS = 2  # the second is the first with refinement


class Labelling(NamedTuple):
    turns: list[Turn]
    embeddings: dict[str, np.ndarray]


def label(blocks: Iterable[np.ndarray], settings: Settings, cores: int = 1) -> Labelling:
    (detector, model), voices = load_models(settings), load_voices(settings)
    return label_chunks(list(read_chunks(blocks, detector, model, settings, cores)), model, voices, settings)


def label_chunks(chunks: list[Chunk], model: SpeakerModel, voices: NamedVoices | None, settings: Settings) -> Labelling:
    if not chunks:
        return Labelling([], {})
    fit, length = infer(chunks, model, settings), settings.timing.segment
    spoken = np.concatenate([chunk.outline.seconds for chunk in chunks]) @ fit.posteriors
    turns: list[Turn] = []
    names: list[str | None] = [None] * len(spoken)
    if voices:
        names = recognise(voices, model, fit, spoken, names, settings)
    numbers: dict[int, int] = {}
    for chunk, posteriors in zip(chunks, np.split(fit.posteriors, np.cumsum(list(map(len, chunks)))), strict=False):
        segments = chunk.outline
        speakers = choose_speakers(posteriors, segments.position, segments.active)
        frames = segments.position[:, None] * length + np.arange(length)
        for speaker in speakers[np.argsort(frames[:, 0] + segments.active.argmax(1), kind="stable")].tolist():
            if not names[speaker]:
                numbers.setdefault(speaker, len(numbers))
        confidence = confidences(posteriors, speakers, spoken)
        turns += make_turns(segments.active, frames, speakers, confidence, lambda s: names[s] or anonymous(numbers[s]))
    called = np.array([name or anonymous(numbers.get(speaker, -1)) for speaker, name in enumerate(names)])
    labels = list(dict.fromkeys(turn.speaker for turn in turns))
    points = model.likelihood.points(fit.evidence.summed(fit.posteriors @ (called[:, None] == labels)))
    return Labelling(turns, dict(zip(labels, points / np.linalg.norm(points, axis=1, keepdims=True), strict=True)))


def infer(chunks: list[Chunk], model: SpeakerModel, settings: Settings) -> vbhmm.Fit:
    """Posteriors for the segments of all chunks, in their order."""
    starts = np.cumsum([0, *map(len, chunks)]).tolist()
    spans = [slice(start, stop) for start, stop in pairwise(starts)]
    seconds = np.concatenate([chunk.outline.seconds for chunk in chunks])
    # One copy, rewritten in place: it is much of the memory that a long recording needs.
    evidence = Evidence(np.zeros(len(seconds)), np.zeros((len(seconds), model.evidence_size), np.float32))
    stay, runs, scatter, cannot_links, bonds = np.zeros(len(seconds)), [], np.zeros(2), [], []
    for chunk, rows in zip(chunks, spans, strict=True):
        observations = Observations(chunk.segments(), model, settings)
        evidence.weight[rows], evidence.moment[rows] = own = observations.evidence()
        scatter += observations.scatter(own, np.ones(len(chunk), bool))
        stay[rows], cannot_link = observations.stay, observations.cannot_link()
        cannot_links.append(sparse.csr_array(cannot_link))
        bonds.append(sparse.csr_array(observations.bonds(cannot_link)))
        runs.append(observations.continues)

    likelihood, firsts = model.likelihood.scaled(scatter), [np.zeros(0, int)]
    # Finish each chunk before others join in: among thousands of scraps, the closest share words and not a voice.
    prior = CountPrior(model.opening_cost, least=2 * settings.least_speakers - 1)
    for rows, continues, own_bonds in zip(spans, runs, bonds, strict=True):
        groups = agglomerate(likelihood, evidence.rows(rows), seconds[rows], _pieces(continues), prior, own_bonds)
        firsts.append(firsts[-1].max(initial=-1) + 1 + groups)
    groups, all_bonds = np.concatenate(firsts), sparse.block_diag(bonds, "csr")
    least = min(settings.least_speakers, groups.max() + 1)
    prior = replace(prior, least_seconds=settings.new_speaker_seconds, most=settings.most_speakers, least=least)
    groups = cluster_groups(likelihood, evidence, seconds, groups, prior, all_bonds)
    cannot_link = sparse.block_diag(cannot_links, "csr")

    def refined(speakers: np.ndarray) -> Evidence:
        for chunk, rows in zip(chunks, spans, strict=True):
            observations = Observations(chunk.segments(), model, settings)
            evidence.weight[rows], evidence.moment[rows] = observations.evidence(speakers[rows])
        return evidence

    def fit(groups: np.ndarray, refine: Callable[[np.ndarray], Evidence] | None) -> vbhmm.Fit:
        start = one_hot(groups, groups.max() + 1)
        chain = vbhmm.Chain(stay, vbhmm.speaker_prior(seconds @ start), cannot_link)
        found = vbhmm.fit(likelihood, chain, start, evidence, settings.iterations or ITERATIONS, refine)
        heard = np.bincount(found.posteriors.argmax(1), seconds, start.shape[1]) >= settings.new_speaker_seconds
        if heard.sum() < least:  # a speaker whom the caller asked for has been emptied: those segments go back
            found.posteriors[~heard[groups]] = start[~heard[groups]]
        return found

    # Refinement comes after the count is settled: cut at its own edges, a false speaker would look more distinct.
    speakers = fit(groups, None).posteriors.argmax(1)
    held = sustained(seconds, np.concatenate(runs) & (speakers == np.roll(speakers, 1)), prior.least_seconds)
    return fit(agglomerate(likelihood, evidence, held, speakers, prior, all_bonds), refined)


def _pieces(continues: np.ndarray) -> np.ndarray:
    """Numbers that cut each run of segments into pieces."""
    place = np.arange(len(continues))
    return np.cumsum((place - np.maximum.accumulate(place * ~continues)) % PIECE_SEGMENTS == 0)
