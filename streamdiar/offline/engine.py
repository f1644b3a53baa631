"""One VB-HMM over a whole recording, started by agglomerative clustering."""

from collections.abc import Iterable
from copy import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from streamdiar.enrolment import load_voices
from streamdiar.frontend.chunks import Chunk, read_chunks
from streamdiar.inference import clustering, vbhmm
from streamdiar.inference.clustering import CountPrior, one_hot
from streamdiar.inference.decisions import choose_speakers, confidences, make_turns
from streamdiar.inference.evidence import Evidence
from streamdiar.inference.grouping import cluster
from streamdiar.models import load_models
from streamdiar.settings import Settings
from streamdiar.speakers.model import SpeakerModel
from streamdiar.speakers.observations import Observations
from streamdiar.speakers.recognition import recognise
from streamdiar.speakers.voices import NamedVoices
from streamdiar.turns import Turn, anonymous

PIECE_SEGMENTS = 8
ROUNDS = 3
LEAST_SECONDS = 1.2  # of a speaker, once the whole recording has been heard
DRIFT_ODDS = 15.0
CHUNK_CAUTION = 8.0  # log odds: a doubtful merge of pieces waits until their statistics have been pooled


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
    starts = np.cumsum([0, *map(len, chunks)])
    evidence = Evidence(np.zeros(starts[-1]), np.zeros((starts[-1], model.evidence_size), np.float32))
    seconds = np.concatenate([chunk.outline.seconds for chunk in chunks])
    stay, cannot_link, groups = _first_groups(chunks, model, settings)

    def refined(speakers: np.ndarray) -> Evidence:
        """In place: one copy is much of the memory that a long recording needs."""
        for chunk, start in zip(chunks, starts, strict=False):
            rows = slice(start, start + len(chunk))
            evidence.weight[rows], evidence.moment[rows] = Observations(chunk.segments(), model, settings).evidence(
                speakers[rows]
            )
        return evidence

    least = min(settings.least_speakers, groups.max() + 1)
    prior = CountPrior(model.opening_cost, settings.new_speaker_seconds, settings.most_speakers, least)
    refined(np.zeros_like(groups))
    groups = cluster(model.likelihood, evidence.grouped(groups), np.bincount(groups, seconds), prior)[groups]
    prior = replace(prior, least_seconds=max(LEAST_SECONDS, prior.least_seconds), drift_odds=DRIFT_ODDS)
    for remaining in reversed(range(ROUNDS)):
        posteriors = one_hot(groups, groups.max() + 1)
        chain = vbhmm.Chain(stay, vbhmm.speaker_prior(seconds @ posteriors), cannot_link)
        fit = vbhmm.fit(model.likelihood, chain, posteriors, evidence, settings.iterations, refined)
        speakers = fit.posteriors.argmax(1)
        heard = np.bincount(speakers, seconds, posteriors.shape[1]) >= settings.new_speaker_seconds
        if heard.sum() < least:
            # The VB-HMM has emptied a speaker whom the caller asked for: those segments stay as they were.
            kept = ~heard[groups]
            fit.posteriors[kept] = posteriors[kept]
            speakers = fit.posteriors.argmax(1)
        if remaining:
            # Not the chain's links: they add up with the length of a conversation, until its two sides would merge.
            groups = clustering.agglomerate(model.likelihood, refined(speakers), seconds, speakers, prior, -cannot_link)
    return fit


def _first_groups(
    chunks: list[Chunk], model: SpeakerModel, settings: Settings
) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """The chain's stay and cannot_link, and groups: each chunk's short pieces, clustered within it."""
    stay, cannot_links, groups, count = [], [], [], 0
    for chunk in chunks:
        observations = Observations(chunk.segments(), model, settings)
        run_start = np.maximum.accumulate(np.arange(len(chunk)) * ~observations.continues)
        pieces = np.cumsum((np.arange(len(chunk)) - run_start) % PIECE_SEGMENTS == 0)
        cannot_link = observations.cannot_link()
        bond = observations.links() - cannot_link
        prior = CountPrior(model.opening_cost - CHUNK_CAUTION, least=2 * settings.least_speakers - 1)
        own = clustering.agglomerate(
            model.likelihood, observations.evidence(pieces), chunk.outline.seconds, pieces, prior, bond
        )
        # Finish the chunk before others join in: among thousands of scraps, the closest share words and not a voice.
        prior = replace(prior, opening_cost=model.opening_cost)
        own = clustering.agglomerate(
            model.likelihood, observations.evidence(own), chunk.outline.seconds, own, prior, -cannot_link
        )
        stay.append(observations.stay)
        cannot_links.append(sparse.csr_array(cannot_link))
        groups.append(count + own)
        count += own.max() + 1
    return (np.concatenate(stay), sparse.block_diag(cannot_links, "csr"), np.concatenate(groups))
