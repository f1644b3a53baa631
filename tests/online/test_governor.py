"""When to fall back to BIC, and when to return."""

from itertools import groupby

import pytest
import soundfile
from command_line import run
from helpers import RATE

from streamdiar import Diarizer
from streamdiar.online.governor import Governor


def test_one_stall_is_not_overload():
    governor = Governor()
    assert not any(governor.decide(lag, 0.1 * index) for index, lag in enumerate([0, 3, 2, 1.2, 0.4, 0] * 20))


def test_the_fallback_lasts_until_the_backlog_is_gone():
    governor = Governor()
    assert [governor.decide(2, now) for now in range(100)] == [False] + [True] * 99


def test_lasting_overload_is_tried_ever_more_rarely():
    governor, decisions = Governor(), [False]
    for now in range(1500):
        decisions.append(governor.decide(0 if decisions[-1] else 2, now))
    waits = [len(list(spell)) - 1 for on, spell in groupby(decisions) if on]
    assert waits[:7] == [10, 20, 40, 80, 160, 320, 320]


@pytest.mark.parametrize(("options", "falls_back"), [(["--realtime"], True), ([], False)])
def test_a_local_stream_obeys_the_governor_only_in_real_time(demo, tmp_path, monkeypatch, options, falls_back):
    soundfile.write(tmp_path / "short.wav", demo[0][: RATE // 2], RATE)
    asked = []
    monkeypatch.setattr(Governor, "decide", lambda *_: True)
    monkeypatch.setattr(Diarizer, "fall_back", lambda _, on: asked.append(on))
    assert run("stream", tmp_path / "short.wav", *options).status == 0
    assert any(asked) == falls_back
