"""Sound that is missing or damaged inside a file must not move the times after it."""

import av
import numpy as np
import pytest
from helpers import RATE
from media import encode

from streamdiar.audio.gaps import GapFinder
from streamdiar.audio.sources import open_file

SECONDS, BEEP_AT = 6, 5


@pytest.fixture(scope="module")
def beep():
    """Quiet noise, and then a loud tone."""
    time = np.arange(SECONDS * RATE) / RATE
    return np.random.default_rng(0).normal(0, 0.02, len(time)) + 0.5 * np.sin(3000 * time) * (time >= BEEP_AT)


def decoded(path):
    """When the last second of sound is heard to begin, and the warnings."""
    warnings = []
    with open_file(path, warnings.append) as source:
        samples = np.concatenate(list(source.chunks))[:, 0]
    loud = np.flatnonzero(abs(samples) > 0.3) / source.rate
    return loud[loud > loud[-1] - 1.2][0], warnings


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".m4a", ".opus"])
def test_packets_that_were_never_recorded_become_silence(beep, suffix, tmp_path):
    whole, holed = encode(tmp_path / f"whole{suffix}", beep), tmp_path / f"holed{suffix}"
    with av.open(whole) as source, av.open(holed, "w") as copy:
        streams = [copy.add_stream_from_template(stream) for stream in source.streams]
        for packet in source.demux():
            if packet.size and not 1 <= packet.pts * packet.time_base < 3:
                packet.stream = streams[packet.stream.index]
                copy.mux(packet)
    assert decoded(whole) == (pytest.approx(BEEP_AT, abs=0.02), [])
    start, [warning] = decoded(holed)
    assert start == pytest.approx(BEEP_AT, abs=0.02)
    assert "lacks 2.0 s of sound at 1." in warning


@pytest.mark.parametrize("suffix", [".mkv", ".m4a", ".opus"])
def test_overwritten_bytes_give_a_warning_and_move_no_later_time(beep, suffix, tmp_path):
    options = {"cluster_time_limit": "500"} if suffix == ".mkv" else {}  # reading goes on at the next cluster
    path = encode(tmp_path / f"beep{suffix}", beep, **options)
    intact, random = path.read_bytes(), np.random.default_rng(0)
    for start in range(len(intact) // 5, len(intact) // 2, 500):
        path.write_bytes(intact[:start] + random.bytes(1500) + intact[start + 1500 :])
        heard_at, warnings = decoded(path)
        assert (heard_at, len(warnings)) == (pytest.approx(BEEP_AT, abs=0.1), 1)


def silence_added(kind, shifts):
    """For frames of a second, whose stated times are off by these amounts."""
    finder, added = GapFinder(kind), 0
    for second, shift in enumerate(shifts):
        added += finder.missing_before(second + shift, second + added)
    return added


@pytest.mark.parametrize(
    ("kind", "shifts", "seconds"),
    [
        pytest.param("matroska", [7, 7, 7], 0, id="a late start"),
        pytest.param("matroska", [0, 30, 0, 0], 0, id="one wrong time"),
        pytest.param("matroska", [0, -0.5, -0.5, 0, 0, 0.05, 0.05], 0, id="jitter"),
        pytest.param("matroska", [0, 30, 30, 60, 60, 60], 60, id="two pauses"),
        pytest.param("mpegts", [0, 30, 30, 32, 32], 2, id="joined broadcasts"),
        pytest.param("ogg", [0, -30, -30, -28, -28], 2, id="a clock that restarts"),
        pytest.param("aac", [0, 2, 2], 0, id="estimated times"),
    ],
)
def test_only_a_lasting_step_in_stored_times_is_a_gap(kind, shifts, seconds):
    assert silence_added(kind, shifts) == seconds
