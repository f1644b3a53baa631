"""What a start leaves on the disk, and what the next one makes of it."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from streamdiar.frontend.segmenter import SEGMENTATION
from streamdiar.networks import cache


class Cached:
    def __init__(self, folder):
        self.folder, self.model, self.derived = folder / "cache", folder / "model.onnx", 0
        self.folder.mkdir()
        self.model.write_bytes(b"weights" * 100)

    def derive(self, path):
        self.derived += 1
        return {"graph": np.frombuffer(path.read_bytes(), np.uint8)}

    def is_right(self):
        return cache.cached_parts("test", self.model, self.derive)["graph"].tobytes() == self.model.read_bytes()


@pytest.fixture
def cached(tmp_path, monkeypatch):
    own = Cached(tmp_path)
    monkeypatch.setattr(cache, "_folder", lambda: own.folder)
    return own


def test_parts_are_derived_again_only_for_another_model_or_other_code(cached, monkeypatch):
    assert cached.is_right() and cached.is_right() and cached.derived == 1
    cached.model.write_bytes(b"other weights")
    assert cached.is_right() and cached.derived == 2
    monkeypatch.setattr(cache, "_recipe", lambda: "newer")
    assert cached.is_right() and cached.is_right() and cached.derived == 3


def test_two_releases_share_the_cache_and_old_parts_go_when_new_ones_are_made(cached, monkeypatch):
    for release in "first", "second", "first":
        monkeypatch.setattr(cache, "_recipe", release.upper)
        assert cached.is_right()
    assert cached.derived == 2
    os.utime(next(cached.folder.glob("*FIRST*")), (0, 0))
    monkeypatch.setattr(cache, "_recipe", lambda: "THIRD")
    assert cached.is_right()
    assert sorted(path.stem.rpartition("-")[2] for path in cached.folder.iterdir()) == ["SECOND", "THIRD"]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:500], lambda data: data.replace(b"ghts", b"ghtz")]
)
def test_a_damaged_cache_is_mended(cached, damage):
    cached.is_right()
    [file] = cached.folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert cached.is_right() and cached.is_right() and cached.derived == 2


def test_a_cache_that_cannot_be_written_does_no_harm(cached):
    cached.folder.rmdir()
    assert cached.is_right() and cached.is_right() and cached.derived == 2


def test_many_starts_at_once_leave_one_whole_file(cached):
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda _: cached.is_right(), range(64)))
    assert len(list(cached.folder.iterdir())) == 1 and cached.derived <= 8


def test_a_second_start_needs_no_onnx_and_no_start_leaves_a_telemetry_identifier(tmp_path):
    code = "import sys, streamdiar; streamdiar.Diarizer(activity_model=sys.argv[1]); print('onnx' in sys.modules)"
    env = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "ORT_", "XDG_", "CI"))}
    env |= {"HOME": str(tmp_path), "HF_HOME": str(tmp_path / "hub")}
    command = [sys.executable, "-c", code, SEGMENTATION.fetch()]
    assert [subprocess.check_output(command, env=env, text=True).strip() for _ in range(2)] == ["True", "False"]
    assert [path.name for path in tmp_path.iterdir()] == ["hub"]
