"""What each stage and rule of the engine is worth: the errors with it switched off, and nothing else changed.

"VB-HMM" keeps the proposals and the clustering, and gives each segment to the closest speaker's mean.
"""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from copy import replace
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.common import find_recordings, model_of, new_parser, print_header, print_row, run
from benchmarks.speech import read_recording
from streamdiar import Settings, Turn
from streamdiar.audio.intake import Intake
from streamdiar.clock import FRAME_SAMPLES, SAMPLE_RATE
from streamdiar.frontend.chunks import offline_intake, read_chunks
from streamdiar.frontend.features import Framer, log_bands
from streamdiar.frontend.pipeline import FrontEnd
from streamdiar.inference import clustering, vbhmm
from streamdiar.inference.clustering import one_hot
from streamdiar.inference.decisions import make_turns
from streamdiar.inference.evidence import Evidence, Likelihood
from streamdiar.inference.gaussian import GaussianModel
from streamdiar.inference.labelled import Cut
from streamdiar.models import load_models
from streamdiar.offline import engine
from streamdiar.online import window
from streamdiar.online.names import Names
from streamdiar.online.tracker import Tracker
from streamdiar.results.scoring import Errors, score
from streamdiar.speakers import observations
from streamdiar.turns import anonymous

type Labeller = Callable[[Settings], list[Turn]]


def nearest_speaker(
    model: Likelihood, _: vbhmm.Chain, posteriors: np.ndarray, evidence: Evidence, *__: Any
) -> vbhmm.Fit:
    means = model.points(evidence.summed(posteriors))
    closeness = model.points(evidence) @ (means / np.linalg.norm(means, axis=1, keepdims=True)).T
    return vbhmm.Fit(one_hot(closeness.argmax(1), len(means)), evidence, 0.0)


# For each variant, the attributes to replace.
SHARED: dict[str, list[tuple[Any, str, Any]]] = {
    "nothing": [],
    "refinement": [],
    "enhancement": [],
    "VB-HMM": [(vbhmm, "fit", nearest_speaker)],
    "the recording's scale": [(GaussianModel, "scaled", lambda model, _: model)],
    "cannot-link": [(observations, "CANNOT_LINK", 0)],
    "bonds in clustering": [(clustering, "BOND_RANGE", (0, 0))],
    "talk odds": [(clustering, "TALK_ODDS", 0)],
}
OFFLINE = {"unbroken speech for a speaker": [(engine, "sustained", lambda seconds, *_: seconds)]}
LIVE = {
    "the cut in a new run": [(clustering, "likeliest_change", lambda *_: 0)],
    "the offer to split": [(clustering, "bisect", lambda points, _: np.zeros(len(points), bool))],
    "the cost of asking often": [(window, "LIVE_OPENING_COST", 0)],
}
CONTEXTS = {"refinement": "enhance", "enhancement": "none"}


def hear_live(samples: np.ndarray, settings: Settings) -> Labeller:
    """The front end runs once: no variant changes it."""
    (detector, model), timing, framer, windows = load_models(settings), settings.timing, Framer(), []
    front_end = FrontEnd.start(detector, model, timing)
    for block in Intake(SAMPLE_RATE, timing.step * FRAME_SAMPLES).read([samples]):
        front_end.advance(block, log_bands(framer.power(block)), detector, model, timing)
        windows.append(front_end.segments(timing.window, model, settings))

    def label(settings: Settings) -> list[Turn]:
        tracker, ends = Tracker.start(model, settings), [None] * (len(windows) - 1) + [len(samples) // FRAME_SAMPLES]
        steps = (
            tracker.step(segments, model, None, Names(), settings, Cut(end))
            for segments, end in zip(windows, ends, strict=True)
        )
        return [turn for s in steps for turn in make_turns(s.final, s.frames, s.labels, s.confidence, anonymous)]

    return label


def hear_offline(samples: np.ndarray, settings: Settings) -> Labeller:
    blocks = offline_intake(SAMPLE_RATE, settings).read([samples])
    detector, model = load_models(settings)
    chunks = list(read_chunks(blocks, detector, model, settings))
    return lambda settings: engine.label_chunks(chunks, model, None, settings).turns


def benchmark(arguments: Namespace) -> None:
    recordings = find_recordings(arguments.data, arguments.recordings)
    sets = list(dict.fromkeys(path.parent.name for path in recordings))
    settings = Settings(latency=arguments.latency, model=model_of(arguments))
    print("Confusion in percent, and in brackets the labels too many and too few.\n")
    print_header(["Without", *sets])
    for mode, hear, own in (("offline", hear_offline, OFFLINE), ("live", hear_live, LIVE)):
        errors: dict[tuple[str, str], Errors] = defaultdict(Errors)
        surpluses: dict[tuple[str, str], list[int]] = defaultdict(list)
        for recording in recordings:
            samples, reference = read_recording(recording)
            label = hear(samples, settings)
            for variant, patches in (SHARED | own).items():
                with ExitStack() as stack:
                    for patch in patches:
                        stack.enter_context(mock.patch.object(*patch))
                    found = label(replace(settings, context=CONTEXTS.get(variant, settings.context)))
                errors[variant, recording.parent.name] += score(reference, found)
                counts = [len({turn.speaker for turn in turns}) for turns in (found, reference)]
                surpluses[variant, recording.parent.name].append(counts[0] - counts[1])
        for variant in SHARED | own:
            print_row([f"{mode}: {variant}", *(cell(errors[variant, name], surpluses[variant, name]) for name in sets)])


def cell(errors: Errors, surpluses: list[int]) -> str:
    more, fewer = (sum(max(sign * surplus, 0) for surplus in surpluses) for sign in (1, -1))
    return f"{100 * errors.rate(errors.confusion):.1f} (+{more} -{fewer})"


def main() -> None:
    parser = new_parser(__doc__, model=True)
    parser.add_argument("--latency", type=float, default=Settings().latency, metavar="S")
    run(parser, benchmark)


if __name__ == "__main__":
    main()
