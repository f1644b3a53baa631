import io
import os

import numpy as np
import pytest
from command_line import started
from rich.cells import cell_len
from rich.console import Console

from streamdiar import Alias, Turn, Update
from streamdiar.audio.sources import Source
from streamdiar.cli.timeline import Timeline

RATE = 100
TWO = Update((Turn(0, 12, "speaker1"), Turn(12, 18, "speaker2")), (Turn(18, 20, "speaker2"),), 18)


def timeline_of(*updates, seconds=20, name="talk", amplitude=0.1):
    timeline = Timeline(name, Source(RATE, iter(())))
    timeline.hear(amplitude * np.resize([[1], [-1]], (seconds * RATE, 1)))
    for update in updates:
        timeline.add(update)
    return timeline


def drawn(timeline, width=100, height=24, encoding="utf-8"):
    file = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    Console(file=file, width=width, height=height, color_system=None, force_terminal=False).print(timeline)
    return file.buffer.getvalue().decode(encoding).splitlines()


def test_each_speaker_has_a_row_with_talk_time_and_pending_labels_look_different():
    heading, first, second, _ = drawn(timeline_of(TWO))
    assert "0:20" in heading and "lag" in heading
    assert first.endswith("0:12  67%") and second.endswith("0:06  33%")
    assert first.count("█") == pytest.approx(2 * second.count("█"), abs=2)
    assert "█░" in second and "░" not in first


@pytest.mark.parametrize(("amplitude", "lit"), [(0, 0), (10 ** (-30 / 20), 5), (1.0, 10)])
def test_the_meter_shows_the_level_in_decibels(amplitude, lit):
    assert drawn(timeline_of(amplitude=amplitude))[0].count("▮") == lit


@pytest.mark.parametrize("width", [5, 20, 40, 63, 64, 200])
def test_no_line_wraps_at_any_width(width):
    lines = drawn(timeline_of(TWO, name="会議" * 40), width)
    assert len(lines) == 4
    assert max(map(cell_len, lines)) <= width


def test_a_narrow_terminal_still_shows_what_is_pending():
    assert "█░░░" in drawn(timeline_of(TWO), 36)[2]


def test_a_short_terminal_shows_the_latest_speakers_and_the_summary_shows_all():
    timeline = timeline_of(Update(tuple(Turn(n, n + 1, f"speaker{n}") for n in range(20)), (), 20))
    assert [line.split()[0] for line in drawn(timeline, height=6)[1:-1]] == ["speaker17", "speaker18", "speaker19"]
    timeline.finished = True
    assert len(drawn(timeline, height=6)) == 22


def test_old_turns_scroll_away_and_return_in_the_summary():
    timeline = timeline_of(TWO, Update((), (), 100), seconds=100)
    assert "█" not in drawn(timeline)[1]
    timeline.finished = True
    assert "█" in drawn(timeline)[1]


@pytest.mark.parametrize(("same_as", "rows"), [("speaker1", ["speaker1"]), ("Ann", ["speaker1", "Ann"])])
def test_an_alias_moves_a_row_to_its_new_name(same_as, rows):
    lines = drawn(timeline_of(TWO, Update((), (), 20, (Alias("speaker2", same_as),))))[1:-1]
    assert [line.split()[0] for line in lines] == rows
    assert sum(int(line.split()[-2][2:]) for line in lines) == 18


@pytest.mark.parametrize("width", [40, 100])
def test_the_fallback_is_shown_while_it_lasts_and_in_the_summary(width):
    timeline = Timeline("talk", Source(RATE, iter(())))
    timeline.add(Update((), (), 3.0, fallback=True))
    assert "BIC" in "".join(drawn(timeline, width))
    timeline.add(Update((), (), 15.0))
    assert "BIC" not in "".join(drawn(timeline, width))
    timeline.finished = True
    assert "0:12 in BIC" in "".join(drawn(timeline, width))


def test_a_name_is_shown_and_not_obeyed():
    assert drawn(timeline_of(name="[red]\x1b[2J"))[0].startswith("[red]\\x1b[2J")


def test_a_terminal_without_unicode_gets_ascii():
    assert "#:" in drawn(timeline_of(TWO), encoding="ascii")[2]


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_the_timeline_while_redirected_output_stays_rttm(demo):
    screen, terminal = os.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    with started("stream", "-", "--encoding=f32le", "--activity=energy", stderr=terminal, env=env) as process:
        os.close(terminal)
        process.stdin.write(demo[0][:32_000].tobytes())
        process.stdin.close()
        shown = b""
        while b"1 speaker" not in shown:
            shown += os.read(screen, 4096)
        rttm = process.stdout.read().splitlines()
    os.close(screen)
    assert b"level" in shown
    assert rttm and all(line.startswith(b"SPEAKER stdin 1 ") for line in rttm)
