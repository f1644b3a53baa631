"""What enhancement, refinement and the VB-HMM each add to the default model, live and offline.

Every variant is tuned over the same grid, and reported at the point where its mean DER over the sets is least.
"nearest speaker" keeps the proposals and the clustering, and gives each segment to the closest speaker's mean.
"""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from copy import copy, replace
from itertools import product
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.common import find_recordings, new_parser, print_header, print_row, run
from benchmarks.speech import read_recording
from streamdiar import Settings, Turn
from streamdiar.audio.intake import Intake
from streamdiar.clock import FRAME_SAMPLES, SAMPLE_RATE
from streamdiar.frontend.chunks import offline_intake, read_chunks
from streamdiar.frontend.features import Framer, log_bands
from streamdiar.frontend.pipeline import FrontEnd
from streamdiar.inference import vbhmm
from streamdiar.inference.clustering import one_hot
from streamdiar.inference.decisions import make_turns
from streamdiar.inference.evidence import Evidence, Likelihood
from streamdiar.inference.labelled import Cut
from streamdiar.models import load_models
from streamdiar.offline.engine import label_chunks
from streamdiar.online.names import Names
from streamdiar.online.tracker import Tracker
from streamdiar.results.scoring import Errors, score
from streamdiar.speakers.model import SpeakerModel
from streamdiar.turns import anonymous

VARIANTS = {"full": "refine", "no refinement": "enhance", "no enhancement": "none", "nearest speaker": "refine"}
NOISE_SCALES = (0.7, 1, 1.4)
COST_SHIFTS = (-2.5, 0, 2.5)
type Labeller = Callable[[SpeakerModel, Settings], list[Turn]]


def nearest_speaker(
    model: Likelihood, _: vbhmm.Chain, posteriors: np.ndarray, evidence: Evidence, *__: Any
) -> vbhmm.Fit:
    means = model.points(evidence.summed(posteriors))
    closeness = model.points(evidence) @ (means / np.linalg.norm(means, axis=1, keepdims=True)).T
    return vbhmm.Fit(one_hot(closeness.argmax(1), len(means)), evidence, 0.0)


def hear_live(samples: np.ndarray, settings: Settings) -> Labeller:
    """The front end runs once: no variant changes it."""
    (detector, model), timing, framer, windows = load_models(settings), settings.timing, Framer(), []
    front_end = FrontEnd.start(detector, model, timing)
    for block in Intake(SAMPLE_RATE, timing.step * FRAME_SAMPLES).read([samples]):
        front_end.advance(block, log_bands(framer.power(block)), detector, model, timing)
        windows.append(front_end.segments(timing.window, model, settings))

    def label(model: SpeakerModel, settings: Settings) -> list[Turn]:
        tracker, ends = Tracker.start(model, settings), [None] * (len(windows) - 1) + [len(samples) // FRAME_SAMPLES]
        steps = (
            tracker.step(window, model, None, Names(), settings, Cut(end))
            for window, end in zip(windows, ends, strict=True)
        )
        return [turn for s in steps for turn in make_turns(s.final, s.frames, s.labels, s.confidence, anonymous)]

    return label


def hear_offline(samples: np.ndarray, settings: Settings) -> Labeller:
    blocks = offline_intake(SAMPLE_RATE, settings).read([samples])
    chunks = list(read_chunks(blocks, *load_models(settings), settings))
    return lambda model, settings: label_chunks(chunks, model, None, settings).turns


def recalibrated(model: Any, noise_scale: float, cost_shift: float) -> SpeakerModel:
    model = copy(model)
    model.likelihood = replace(model.likelihood, noise_seconds=noise_scale * model.likelihood.noise_seconds)
    model.opening_cost += cost_shift
    return model


def benchmark(arguments: Namespace) -> None:
    recordings, settings = find_recordings(arguments.data, arguments.recordings), Settings(latency=arguments.latency)
    sets, model = list(dict.fromkeys(path.parent.name for path in recordings)), load_models(settings)[1]
    grid = list(product(NOISE_SCALES, COST_SHIFTS))
    print_header(["Variant", *(f"{name}: {part}" for name in sets for part in ("DER", "confusion")), "Noise ×, cost +"])
    for mode, hear in (("offline", hear_offline), ("live", hear_live)):
        errors: dict[tuple[Any, ...], Errors] = defaultdict(Errors)
        for recording in recordings:
            samples, reference = read_recording(recording)
            label = hear(samples, settings)
            for variant, point in product(VARIANTS, grid):
                with mock.patch.object(vbhmm, "fit", nearest_speaker) if "nearest" in variant else nullcontext():
                    found = label(recalibrated(model, *point), replace(settings, context=VARIANTS[variant]))
                errors[variant, point, recording.parent.name] += score(reference, found)
        for variant in VARIANTS:
            best = grid[int(np.argmin([sum(errors[variant, point, name].der for name in sets) for point in grid]))]
            totals = [errors[variant, best, name] for name in sets]
            rates = [f"{100 * rate:.1f}" for own in totals for rate in (own.der, own.rate(own.confusion))]
            print_row([f"{mode}, {variant}", *rates, "{:g}, {:g}".format(*best)])


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--latency", type=float, default=Settings().latency, metavar="S")
    run(parser, benchmark)


if __name__ == "__main__":
    main()
