"""Fixtures for what a checkout may lack: the shared data, system programs. And the demo, which it always has."""

import os

# Before numpy loads: the engine's matrices are too small to share out, and one thread sums in one order.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests load onnxruntime before streamdiar does
os.environ["STREAMDIAR_MODEL"] = "builtin"  # what `auto` means: no test depends on the hub, or on what is cached

import shutil
import signal
from pathlib import Path

import pytest
from helpers import DEMO_AUDIO, DEMO_RTTM, ROOT

from benchmarks.speech import read_samples, read_turns


@pytest.fixture(scope="session")
def shared():
    """The folder of evaluation recordings and stand-in models."""
    folder = Path(os.environ.get("STREAMDIAR_DATA") or ROOT.parent / "shared").resolve()
    if not (folder / "eval").is_dir():
        pytest.skip(f"needs the evaluation data, which is not in {folder}; set STREAMDIAR_DATA")
    return folder


@pytest.fixture(scope="session")
def program():
    """program("name") is the path of a system program. Without it a test skips, except in CI."""

    def find(name):
        if path := shutil.which(name):
            return path
        if os.environ.get("CI"):
            pytest.fail(f"{name} is not installed, and in CI no test may skip for that")
        pytest.skip(f"needs the program {name}")

    return find


@pytest.fixture(scope="session")
def tiny_whisper():
    """The folder of the smallest Whisper, which .ci/run makes. Without it a test skips, except in CI."""
    if not (folder := os.environ.get("STREAMDIAR_WHISPER")):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("needs a Whisper model's folder in STREAMDIAR_WHISPER; .ci/run shows how to make one")
    return folder


@pytest.fixture(scope="session")
def demo():
    """The synthetic three-voice demo: (read-only float32 samples at 16 kHz, reference turns)."""
    samples = read_samples(DEMO_AUDIO)
    samples.flags.writeable = False
    return samples, read_turns(DEMO_RTTM)


@pytest.fixture(scope="session", autouse=True)
def children_hear_ctrl_c():
    """A shell's background job ignores SIGINT, and the commands that the tests start would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
