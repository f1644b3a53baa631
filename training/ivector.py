"""Train the UBM, T and PLDA of an i-vector model. The default sizes are those of the shipped one.

python -m training.ivector DATA model.npz --components 512 --rank 300 --dimensions 150
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from streamdiar.speakers.ivector.file import write_ivector_model
from streamdiar.speakers.ivector.mixture import Mixture
from streamdiar.speakers.ivector.model import IvectorCalibration, IvectorLikelihood
from streamdiar.speakers.ivector.plda import Plda
from streamdiar.speakers.ivector.plp import PLP_SIZE
from streamdiar.speakers.ivector.variability import Variability
from training.corpus import load_corpus
from training.ivector_em import Covariances, mixture_step, plda_step, split_mixture, variability_step
from training.ivector_sessions import LEAST_SPEAKER_SECONDS, sessions

STEPS = 8
FRAMES_FOR_EACH_COMPONENT = 4000
CALIBRATION = IvectorCalibration(
    emission_weight=0.15, plda_weight=0.75, shared_variance=1, noise_variance=0.04, noise_seconds=1.5, opening_cost=0
)

type Speakers = list[list[np.ndarray]]  # each speaker's sessions, as features


def train_mixture(speakers: Speakers, components: int, rng: np.random.Generator) -> Mixture:
    recorded = [session for speaker in speakers for session in speaker]
    every = max(1, sum(map(len, recorded)) // (FRAMES_FOR_EACH_COMPONENT * components))
    frames = rng.permutation(np.concatenate([session[rng.integers(every) :: every] for session in recorded]))
    mixture = Mixture(np.ones(1, frames.dtype), frames.mean(0)[None], frames.var(0)[None])
    while len(mixture.shares) < components:
        mixture = split_mixture(mixture, components, rng)
        few = frames[: FRAMES_FOR_EACH_COMPONENT // 4 * len(mixture.shares)]
        mixture = _improve(f"UBM of {len(mixture.shares)}", mixture_step, mixture, few)
    return _improve("UBM", mixture_step, mixture, frames)


def train_variability(speakers: Speakers, mixture: Mixture, rank: int, rng: np.random.Generator) -> Variability:
    """On each speaker's sessions together: alone they are so short that T would learn their words."""
    counts, first_order = _statistics(mixture, [np.concatenate(speaker) for speaker in speakers])
    start = Variability(0.02 * rng.standard_normal((len(mixture.shares), PLP_SIZE, rank), np.float32))
    return _improve("T", variability_step, start, counts, first_order)


def train_plda(speakers: Speakers, mixture: Mixture, variability: Variability, dimensions: int) -> Plda:
    """On half sessions, which are about as long as the pieces that clustering starts from."""
    parts = []
    for speaker in speakers:
        counts, first_order = _statistics(mixture, [half for own in speaker for half in np.array_split(own, 2)])
        parts.append(variability.comparable_ivectors(counts, variability.project(first_order)))
    ivectors, owners = np.concatenate(parts, dtype=float), np.repeat(np.arange(len(parts)), list(map(len, parts)))
    half = np.atleast_2d(np.cov(ivectors.T)) / 2
    start = Covariances(ivectors.mean(0), half, half)
    return _improve("PLDA", plda_step, start, ivectors, owners).diagonalised(dimensions)


def _statistics(mixture: Mixture, stretches: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    parts = (mixture.baum_welch(frames[None], np.ones((1, len(frames)), frames.dtype)) for frames in stretches)
    counts, first_order = map(np.concatenate, zip(*parts, strict=True))
    return counts, first_order


def _improve[Model](name: str, step: Callable[..., tuple[Model, float]], model: Model, *data: Any) -> Model:
    likelihoods = []
    for _ in range(STEPS):
        model, likelihood = step(model, *data)
        likelihoods.append(f"{likelihood:.3f}")
    print(f"{name}: log likelihood", *likelihoods, flush=True)
    return model


def read_speakers(data: Path) -> Speakers:
    return list(sessions(load_corpus(data, held_out=False), np.random.default_rng(0)))


def train(data: Path, out: Path, components: int, rank: int, dimensions: int) -> None:
    if components < 1 or not 1 <= dimensions <= rank <= components * PLP_SIZE:
        raise ValueError(f"sizes must satisfy 1 <= dimensions <= rank <= {PLP_SIZE} * components")
    if out.suffix != ".npz" or not out.parent.is_dir():
        raise ValueError(f"{out} must end in .npz, and be in a folder that exists")
    speakers, rng = read_speakers(data), np.random.default_rng(1)
    if len(speakers) <= rank:
        raise ValueError(f"rank {rank} needs over {rank // 2} speakers with {LEAST_SPEAKER_SECONDS} s of speech")
    mixture = train_mixture(speakers, components, rng)
    variability = train_variability(speakers, mixture, rank, rng)
    plda = train_plda(speakers, mixture, variability, dimensions)
    write_ivector_model(out, mixture, IvectorLikelihood(variability, plda, CALIBRATION))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder that holds voices/, noise/ and rir/")
    parser.add_argument("out", type=Path, help="the .npz file to write")
    parser.add_argument("--components", type=int, default=128, help="of the UBM")
    parser.add_argument("--rank", type=int, default=100, help="of T")
    parser.add_argument("--dimensions", type=int, default=60, help="of PLDA")
    try:
        train(**vars(parser.parse_args()))
    except (ValueError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
