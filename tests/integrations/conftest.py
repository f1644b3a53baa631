"""The frameworks hold other libraries back, so `.ci/run` tests the adapters in an environment of their own.

It names their files, and a file that is named is never ignored: there, a missing framework is an error.
"""

import json
from importlib.util import find_spec

import numpy as np
import pytest
import soundfile
from helpers import RATE, ROOT, cut

collect_ignore = [f"test_{name}.py" for name in ("livekit", "pipecat") if not find_spec(name)]


@pytest.fixture(autouse=True)
def never_overloaded(monkeypatch):
    """These tests play audio faster than it was spoken, which on a busy machine would look like overload."""
    monkeypatch.setattr("streamdiar.online.governor.BEHIND_SECONDS", np.inf)
    monkeypatch.setattr("streamdiar.integrations.listener.LONGEST_WAIT_SECONDS", np.inf)


@pytest.fixture(scope="session")
def pcm(demo):
    return (demo[0] * 32767).astype(np.int16)


@pytest.fixture(scope="session")
def utterances(demo):
    """Each true turn of the demo, with the (text, start, end) of the words that Whisper heard in it."""
    chunks = json.loads((ROOT / "tests" / "data" / "demo.whisper-tiny.json").read_bytes())["chunks"]
    words = [(chunk["text"], *chunk["timestamp"]) for chunk in chunks]
    ends = [0, *(turn.end for turn in demo[1][:-1]), np.inf]
    return [(turn, [w for w in words if ends[n] <= w[1] + 0.1 < ends[n + 1]]) for n, turn in enumerate(demo[1])]


@pytest.fixture(scope="session")
def true_labels(demo):
    """Of each utterance, numbered as they first speak."""
    people = list(dict.fromkeys(turn.speaker for turn in demo[1]))
    assert len(people) == 3
    return [f"speaker{people.index(turn.speaker) + 1}" for turn in demo[1]]


@pytest.fixture
def anas_clip(demo, tmp_path, monkeypatch):
    """ana.wav in the working folder: a late turn of the demo's first speaker."""
    monkeypatch.chdir(tmp_path)
    soundfile.write("ana.wav", cut(demo[0], 31.8, 36.8), RATE)
