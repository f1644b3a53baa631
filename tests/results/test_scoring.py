import re
import subprocess
from dataclasses import astuple
from itertools import product

import numpy as np
import pytest
from pyannote.core import Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

from streamdiar import Diarization, Turn
from streamdiar.results.rttm import rttm_line
from streamdiar.results.scoring import Errors, score

WHOLE, PARTS = [(0.0, 300.0)], [(5.0, 40.5), (52.25, 90.0)]
with_every_option = pytest.mark.parametrize(
    ("collar", "spans", "skip_overlap"), list(product([0, 0.25], [WHOLE, PARTS], [False, True]))
)


def random_pair(seed, mislabelled=0.3):
    """Overlapping speakers, and a hypothesis that moves, drops and mislabels their turns."""
    random = np.random.default_rng(seed)
    reference, hypothesis = [], []
    for speaker in range(random.integers(2, 5)):
        times = 1 + np.cumsum(random.uniform(1, [7, 14] * 12))
        found = times + random.uniform(-0.45, 0.45, len(times))
        reference += [Turn(start, end, f"true{speaker}") for start, end in times.round(2).reshape(-1, 2)]
        for start, end in found.round(2).reshape(-1, 2):
            label = random.choice(
                [speaker, (speaker + 1) % 5, 9], p=[1 - mislabelled, mislabelled / 2, mislabelled / 2]
            )
            turn = Turn(start, end, f"found{label}")
            if not any(t.speaker == turn.speaker and t.start <= end and start <= t.end for t in hypothesis):
                hypothesis.append(turn)
    return reference, hypothesis


@with_every_option
def test_errors_agree_with_pyannote_metrics(collar, spans, skip_overlap):
    metric = DiarizationErrorRate(collar=2 * collar, skip_overlap=skip_overlap)  # its collar is both sides together
    for seed in range(8):
        reference, hypothesis = random_pair(seed)
        uem = Timeline([Segment(*span) for span in spans])
        annotations = (Diarization(tuple(turns), 300).to_annotation() for turns in (reference, hypothesis))
        theirs = metric(*annotations, uem=uem, detailed=True)
        ours = score(reference, hypothesis, collar=collar, spans=spans, skip_overlap=skip_overlap)
        expected = [theirs[part] for part in ("total", "missed detection", "false alarm", "confusion")]
        assert astuple(ours) == pytest.approx(expected, abs=1e-6)
        assert ours.der == pytest.approx(theirs["diarization error rate"])


def ours_and_md_evals(mislabelled, collar, spans, skip_overlap, program, tmp_path):
    pairs = {f"talk{seed}": random_pair(seed, mislabelled) for seed in range(4)}
    for side, file in enumerate(["ref.rttm", "hyp.rttm"]):
        lines = [rttm_line(name, turn) for name, pair in pairs.items() for turn in pair[side]]
        (tmp_path / file).write_text("".join(lines))
    (tmp_path / "all.uem").write_text("".join(f"{name} 1 {start} {end}\n" for name in pairs for start, end in spans))
    command = [program("sctk"), "md-eval", "-r", "ref.rttm", "-s", "hyp.rttm", "-u", "all.uem", "-c", str(collar)]
    report = subprocess.check_output(command + ["-1"] * skip_overlap, cwd=tmp_path, text=True)
    parts = "SCORED SPEAKER", "MISSED SPEAKER", "FALARM SPEAKER", "SPEAKER ERROR"
    theirs = [float(re.search(rf"{part} TIME =\s*([\d.]+)", report)[1]) for part in parts]
    ours = [score(*pair, collar=collar, spans=spans, skip_overlap=skip_overlap) for pair in pairs.values()]
    return astuple(sum(ours, Errors())), theirs


@with_every_option
def test_errors_agree_with_nist_md_eval_where_the_pairing_is_clear(collar, spans, skip_overlap, program, tmp_path):
    ours, theirs = ours_and_md_evals(0.06, collar, spans, skip_overlap, program, tmp_path)
    assert min(ours) > 0
    assert ours == pytest.approx(theirs, abs=0.011)


def test_errors_agree_with_nist_md_eval_on_a_poor_hypothesis_when_nothing_is_skipped(program, tmp_path):
    ours, theirs = ours_and_md_evals(0.6, 0, PARTS, False, program, tmp_path)
    assert ours == pytest.approx(theirs, abs=0.011)


def test_md_eval_pairs_before_it_skips_so_only_its_confusion_can_be_higher(program, tmp_path):
    ours, theirs = ours_and_md_evals(0.6, 0.25, PARTS, True, program, tmp_path)
    assert ours[:3] == pytest.approx(theirs[:3], abs=0.011)
    assert ours[3] < theirs[3]


def test_each_part_of_the_error_matches_a_worked_example():
    reference = [Turn(0, 10, "ann"), Turn(8, 14, "bob")]
    hypothesis = [Turn(1, 11, "x"), Turn(11, 16, "y")]
    assert score(reference, hypothesis) == Errors(speech=16, missed=3, false_alarm=2, confusion=1)


def test_a_speaker_who_overlaps_themselves_counts_once():
    assert score([Turn(0, 6, "ann"), Turn(4, 10, "ann")], [Turn(0, 10, "x")] * 2) == Errors(speech=10)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "der"), [([], [], 0), ([Turn(0, 1, "ann")], [], 1), ([], [Turn(0, 1, "x")], 1)]
)
def test_silence_on_either_side_has_a_defined_error_rate(reference, hypothesis, der):
    assert score(reference, hypothesis).der == der
