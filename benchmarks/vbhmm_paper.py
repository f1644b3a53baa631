"""The VB-HMM paper's experiment, offline: FLS, Enhance and E-R, and DER against ΔM and λ.

Each context takes the best of the same grid of calibrations, on all of the recordings together.
SPKR is speaker confusion. There is no collar, and overlap is counted.
"""

from argparse import Namespace
from copy import replace
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import find_recordings, new_parser, print_header, print_row, run
from benchmarks.speech import read_turns, speaking_alone
from streamdiar import Settings, StreamdiarError, Turn
from streamdiar.audio.sources import open_file
from streamdiar.frontend.chunks import Chunk, offline_intake, read_chunks
from streamdiar.inference.evidence import Evidence
from streamdiar.inference.vbhmm import forward_backward
from streamdiar.models import load_models
from streamdiar.offline.engine import ITERATIONS, label_chunks
from streamdiar.results.scoring import Errors, score
from streamdiar.speakers.observations import Observations

CONTEXTS = {"none": "FLS", "enhance": "Enhance", "refine": "E-R"}
EMISSION_SCALES, EXTRA_COSTS = (1, 0.5, 2), (0, -3, 3)
REACHES, CHANGE_RATES = (0, 1, 2, 5, 10, 20), (0.01, 0.1, 0.3, 1, 3)
PAPER_REACH = 10
ORACLE_SCALES = (0.3, 1, 3, 10)


@dataclass(frozen=True)
class Trial:
    settings: Settings
    known_count: bool
    emission_scale: float
    extra_cost: float


@dataclass(frozen=True)
class Recording:
    set_name: str
    reference: list[Turn]
    chunks: list[Chunk]


class Altered:
    """An object with some of its attributes replaced."""

    def __init__(self, original: Any, **attributes: Any) -> None:
        vars(self).update(attributes, _original=original)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)


class Experiment:
    """One model on recordings that it hears once."""

    def __init__(self, paths: list[Path], settings: Settings) -> None:
        self.settings, (self.detector, self.model) = settings, load_models(settings)
        self.recordings = [
            Recording(path.parent.name, read_turns(path.with_suffix(".rttm")), self._hear(path)) for path in paths
        ]
        self.errors = cache(self._errors)

    def best_trial(self, context: str, known_count: bool) -> Trial:
        settings, costs = replace(self.settings, context=context), EXTRA_COSTS[:1] if known_count else EXTRA_COSTS
        trials = (Trial(settings, known_count, scale, cost) for scale in EMISSION_SCALES for cost in costs)
        return min(trials, key=lambda trial: sum(self.errors(trial).values(), Errors()).der)

    def _hear(self, path: Path) -> list[Chunk]:
        with open_file(path) as source:
            intake = offline_intake(source.rate, self.settings)
            return list(read_chunks(intake.read(source.chunks), self.detector, self.model, self.settings))

    def _errors(self, trial: Trial) -> dict[str, Errors]:
        own = self.model.likelihood

        def scaled(scatter: np.ndarray) -> Any:
            fitted = own.scaled(scatter)
            return Altered(fitted, log_emissions=lambda *parts: trial.emission_scale * fitted.log_emissions(*parts))

        model: Any = Altered(
            self.model, likelihood=Altered(own, scaled=scaled), opening_cost=self.model.opening_cost + trial.extra_cost
        )
        totals = {recording.set_name: Errors() for recording in self.recordings}
        for recording in self.recordings:
            count = len({turn.speaker for turn in recording.reference}) if trial.known_count else None
            turns = label_chunks(recording.chunks, model, None, replace(trial.settings, speakers=count)).turns
            totals[recording.set_name] += score(recording.reference, turns)
        return totals

    def oracle_errors(self, settings: Settings) -> np.ndarray:
        """The share of single-speaker frames that is misassigned if speakers are learnt from the reference.

        This leaves clustering out. The first value has no HMM, and the rest have one, at each of ORACLE_SCALES.
        """
        counts = [self._oracle_counts(recording, settings) for recording in self.recordings if recording.chunks]
        return sum(wrong for wrong, _ in counts) / sum(frames for _, frames in counts)

    def _oracle_counts(self, recording: Recording, settings: Settings) -> tuple[np.ndarray, int]:
        observed = [Observations(chunk.segments(), self.model, settings) for chunk in recording.chunks]
        edges, voices = np.cumsum([len(chunk) for chunk in recording.chunks])[:-1], self.model.likelihood
        truth, stay = _true_frames(recording), np.concatenate([observations.stay for observations in observed])

        def refined(speakers: np.ndarray) -> Evidence:
            return Evidence.joined(*map(Observations.evidence, observed, np.split(speakers, edges), strict=False))

        enhanced, prior = refined(np.zeros(len(truth))), np.full(truth.shape[1], 1 / truth.shape[1])
        totals = enhanced.summed(truth / np.maximum(truth.sum(1, keepdims=True), 1))
        speakers, wrong = voices.posterior(totals, voices.centre(totals)), []
        for scale, chain in [(1, 0 * stay), *((scale, stay) for scale in ORACLE_SCALES)]:
            evidence = enhanced
            for _ in range(settings.iterations or ITERATIONS):
                best = forward_backward(scale * voices.log_emissions(evidence, speakers), chain, prior)[0].argmax(1)
                evidence = refined(best)
            wrong.append(truth.sum() - truth[np.arange(len(best)), best].sum())
        return np.array(wrong), truth.sum()


def _true_frames(recording: Recording) -> np.ndarray:
    """(segments, speakers): each segment's frames in which that speaker talks alone."""
    position = np.concatenate([chunk.outline.position for chunk in recording.chunks])
    active = np.concatenate([chunk.outline.active for chunk in recording.chunks])
    masks = speaking_alone(recording.reference, (position.max() + 1) * active.shape[1])
    alone = np.array(list(masks.values())).reshape(len(masks), -1, active.shape[1])
    return (alone[:, position] & active).sum(2).T


def print_contexts(experiments: dict[str, Experiment], sets: list[str]) -> None:
    measures = (title for name in sets for title in (f"{name}: DER", "SPKR", "gain"))
    print_header(["Model, count, context", "emission scale", "extra cost", *measures])
    for name, experiment in experiments.items():
        for known_count in (True, False):
            baseline = experiment.errors(experiment.best_trial("none", known_count))
            for context, title in CONTEXTS.items():
                trial = experiment.best_trial(context, known_count)
                cells = [f"{trial.emission_scale:g}", f"{trial.extra_cost:g}"]
                for set_name, errors in experiment.errors(trial).items():
                    gain = 1 - errors.der / baseline[set_name].der
                    cells += [f"{100 * value:.1f}" for value in (errors.der, errors.rate(errors.confusion), gain)]
                print_row([f"{name}, {'known' if known_count else 'unknown'}, {title}", *cells])


def print_oracle(experiments: dict[str, Experiment]) -> None:
    print_header(["Model, context", "no HMM", *(f"emissions × {scale:g}" for scale in ORACLE_SCALES)])
    for name, experiment in experiments.items():
        for context, title in CONTEXTS.items():
            for reach in (0,) if context == "none" else (2, PAPER_REACH):
                errors = experiment.oracle_errors(replace(experiment.settings, context=context, reach=reach))
                print_row([f"{name}, {title}, ΔM {reach}", *(f"{100 * error:.1f}" for error in errors)])


def plot(experiments: dict[str, Experiment], sets: list[str], path: Path) -> None:
    """The paper's figure 4: E-R with the count known."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    by_reach, by_rate = figure.subplots(1, 2, sharey=True)
    for index, (name, experiment) in enumerate(experiments.items()):
        best = experiment.best_trial("refine", known_count=True)
        settings = replace(best.settings, reach=PAPER_REACH)
        for panel, field, values in ((by_reach, "reach", REACHES), (by_rate, "change_rate", CHANGE_RATES)):
            results = [experiment.errors(replace(best, settings=replace(settings, **{field: x}))) for x in values]
            for set_name, style in zip(sets, ("o-", "s--"), strict=False):
                ders = [100 * result[set_name].der for result in results]
                panel.plot(values, ders, style, color=f"C{index}", label=f"{name}, {set_name}")
            panel.grid(alpha=0.3)
    by_reach.set(xlabel="ΔM, with λ 0.1", ylabel="DER (%)", xticks=REACHES, ylim=(0, 1.1 * by_reach.get_ylim()[1]))
    by_rate.set(xlabel=f"λ, with ΔM {PAPER_REACH}", xscale="log")
    by_reach.legend()
    figure.savefig(path)


def benchmark(arguments: Namespace) -> None:
    if arguments.plot and not find_spec("matplotlib"):
        raise StreamdiarError("--plot needs matplotlib: pip install matplotlib")
    paths = find_recordings(arguments.data, arguments.recordings)
    sets, files = list(dict.fromkeys(path.parent.name for path in paths)), {"campplus": arguments.campplus}
    experiments = {
        name: Experiment(paths, Settings(model=files.get(name, name), activity=arguments.activity))
        for name in arguments.models
    }
    print(f"Percentages, on {len(paths)} recordings. Gain is the relative fall in DER from FLS.\n")
    print_contexts(experiments, sets)
    print("\nSingle-speaker frames given to the wrong speaker, when speakers are learnt from the reference.\n")
    print_oracle(experiments)
    if arguments.plot:
        plot(experiments, sets, arguments.plot)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--models", nargs="+", default=["ivector", "builtin"], metavar="MODEL")
    parser.add_argument("--activity", choices=["neural", "energy"], default="neural", help="energy is the paper's")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw DER against ΔM and λ, as SVG or PNG")
    run(parser, benchmark)


if __name__ == "__main__":
    main()
