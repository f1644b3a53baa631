"""BIC standing in for the full engine. The clock is simulated, and only the slow model advances it."""

from itertools import groupby, pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from helpers import RATE, cut, final_pieces, labels, main_label, stream, talk_time

from streamdiar import Diarizer
from streamdiar.bic.criterion import frame_sums
from streamdiar.online import hearing
from streamdiar.online.governor import Governor

CHUNK = RATE // 10


class SlowModel:
    """The real model, which between two times takes twice as long as the audio of its step."""

    def __init__(self, model, clock, overload):
        self._model, self._clock, self._overload = model, clock, overload

    def __getattr__(self, name):
        return getattr(self._model, name)

    def frame_outputs(self, features):
        self._clock.now += 2 * 0.96 * (self._overload[0] <= self._clock.now < self._overload[1])
        return self._model.frame_outputs(features)


@pytest.fixture(scope="module")
def overloaded(demo):
    """The demo three times as from a microphone, on a machine that is overloaded during the second."""
    audio, length, clock = np.tile(demo[0], 3), len(demo[0]) / RATE, SimpleNamespace(now=0.0)
    detector, model = hearing.load_models(Diarizer().settings)
    with pytest.MonkeyPatch.context() as patch:
        slow = SlowModel(model, clock, (length - 4, 2 * length - 12))
        patch.setattr(hearing, "load_models", lambda _: (detector, slow))
        diarizer, governor, updates, lags = Diarizer(), Governor(), [], []
    for start in range(0, len(audio), CHUNK):
        clock.now = max(clock.now, spoken := (start + CHUNK) / RATE)
        lags.append(clock.now - spoken)
        diarizer.fall_back(governor.decide(lags[-1], clock.now))
        updates.append(diarizer.push(audio[start : start + CHUNK]))
    return SimpleNamespace(updates=[*updates, diarizer.finish()], lags=lags, length=length)


def test_the_fallback_starts_in_overload_and_ends_after_it(overloaded):
    runs = [(on, next(run).final_until) for on, run in groupby(overloaded.updates, lambda update: update.fallback)]
    assert [on for on, _ in runs] == [False, True, False, True, False]  # one try too early, then a longer wait
    assert overloaded.length - 4 < runs[1][1] < overloaded.length + 2
    assert runs[4][1] - runs[3][1] > 1.5 * (runs[2][1] - runs[1][1])
    assert any(update.changes for update in overloaded.updates if update.fallback)


def test_bic_claims_less_confidence_than_the_full_engine(overloaded):
    full, bic = (
        [piece.confidence for update in overloaded.updates if update.fallback == on for piece in update.final]
        for on in (False, True)
    )
    assert 0.7 < np.median(bic) < min(0.9, np.median(full))


def test_the_lag_stays_bounded(overloaded):
    assert 1 < max(overloaded.lags) < 5  # with no fallback, it would reach 18 s
    assert overloaded.lags[-1] == 0


def test_no_time_is_lost_or_labelled_twice(overloaded):
    for index, (earlier, update) in enumerate(pairwise(overloaded.updates[:-1]), 2):
        assert update.final_until >= max(earlier.final_until, index * CHUNK / RATE - 2.001)
        assert all(earlier.final_until <= turn.start < turn.end <= update.final_until for turn in update.final)
    pieces, length = final_pieces(overloaded.updates), overloaded.length
    for start in np.arange(0, length - 2):
        before, *later = (talk_time(pieces, start + lap, start + lap + 2).total() for lap in length * np.arange(3))
        assert min(later) > before - 0.6


def test_labels_are_the_same_before_during_and_after(overloaded, demo):
    pieces, laps = final_pieces(overloaded.updates), overloaded.length * np.arange(3)
    before, during, after = ([main_label(pieces, lap + t.start, lap + t.end) for t in demo[1]] for lap in laps)
    assert before == during == after
    assert len(labels(pieces)) == 3


def with_fallback(audio, start, end, diarizer):
    updates = []
    for second, chunk in enumerate(np.split(audio, range(RATE, len(audio), RATE))):
        diarizer.fall_back(start <= second < end)
        updates.append(diarizer.push(chunk))
    return [*updates, diarizer.finish()]


def speech_of(demo, speaker):
    return np.concatenate([cut(demo[0], turn.start, turn.end + 0.2) for turn in demo[1] if turn.speaker == speaker])


@pytest.mark.parametrize("start", [0, 9])
def test_someone_who_first_speaks_during_the_fallback_keeps_their_label(demo, start):
    first, second = (speech_of(demo, name)[: 12 * RATE] for name in ("ljspeech", "john"))
    pieces = final_pieces(with_fallback(np.concatenate([first, second] * 2), start, 24, Diarizer()))
    assert main_label(pieces, 0, 12) == main_label(pieces, 25, 36) == "speaker1"
    assert main_label(pieces, 20, 24) == main_label(pieces, 36, 48) == "speaker2"


def test_a_named_voice_keeps_its_name(demo, tmp_path):
    soundfile.write(tmp_path / "John.wav", speech_of(demo, "john"), RATE)
    pieces = final_pieces(with_fallback(demo[0], 22, 34, Diarizer(voices=tmp_path)))
    assert [main_label(pieces, t.start, t.end) == "John" for t in demo[1]] == [t.speaker == "john" for t in demo[1]]


def test_a_checkpoint_made_during_the_fallback_carries_on_unchanged(demo):
    diarizer = Diarizer(activity="energy")
    diarizer.push(cut(demo[0], 0, 5))
    diarizer.fall_back(True)
    assert diarizer.push(cut(demo[0], 5, 16)).fallback
    restored, rest = Diarizer.restore(diarizer.save()), cut(demo[0], 16, 26)
    assert with_fallback(rest, 0, 4, restored) == with_fallback(rest, 0, 4, diarizer)


@pytest.mark.parametrize("latency", [0.14, 2])
def test_switching_at_every_step_is_safe(demo, latency):
    diarizer, updates = Diarizer(activity="energy", latency=latency, max_speakers=2), []
    for index, chunk in enumerate(np.array_split(cut(demo[0], 0, 14), 14 if latency > 1 else 110)):
        diarizer.fall_back(index % 2 == 0)
        updates.append(diarizer.push(chunk))
    pieces = final_pieces([*updates, diarizer.finish()])
    assert all(first.end <= second.start for first, second in pairwise(pieces))
    assert talk_time(pieces, 0, 14).total() > 10
    assert labels(pieces) <= {"speaker1", "speaker2"}


def test_the_bic_method_has_nothing_to_fall_back_to(demo):
    audio = cut(demo[0], 0, 8)
    updates = with_fallback(audio, 2, 6, Diarizer(method="bic"))
    assert final_pieces(updates) == final_pieces(stream([audio], method="bic"))
    assert not any(update.fallback for update in updates)


def test_a_speaker_whom_bic_opened_but_never_gave_out_is_not_handed_back_to_it(demo):
    diarizer = Diarizer(activity="energy")
    diarizer.fall_back(True)
    diarizer.push(cut(demo[0], 0, 6))
    speakers = diarizer._stream.engine.bic.speakers
    unheard = np.random.default_rng(0).normal(50, 1, (1, 100, 20))  # unlike any sound that follows
    speakers.introduce(frame_sums(unheard), np.array([1]), 2)
    for second in range(4):
        diarizer.fall_back(second % 2 == 1)
        assert labels(diarizer.push(np.zeros(2 * RATE)).final) <= {"speaker1"}
