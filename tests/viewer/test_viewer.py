"""What the viewer can do, in both browsers, on the live page and in a report opened from disk."""

import json
import shutil
from copy import replace

import pytest
from command_line import run, wait_until
from helpers import cut, live_turns
from media import encode
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from serving import usual_server

from streamdiar import Diarization
from streamdiar.results.display import clock

SECONDS = 12.3  # of the demo: speaker1 until 6 s, and then speaker2
HOSTILE_NAME = '=1+1 </script><img src=x> "Ana" $& $style'


@pytest.fixture(scope="module")
def recording(demo, tmp_path_factory):
    return encode(tmp_path_factory.mktemp("audio") / "Ana &amp; Bo.wav", cut(demo[0], 0, SECONDS))


@pytest.fixture(scope="module")
def report(demo, recording):
    turns = live_turns(cut(demo[0], 0, SECONDS))
    turns = tuple(replace(turn, confidence=0.5 if turn.speaker == "speaker2" else 0.9) for turn in turns)
    Diarization(turns, SECONDS, recording.stem, recording, model="builtin").save(recording.with_name("report.html"))
    return recording.with_name("report.html")


@pytest.fixture(params=["report", "page"])
def view(request, screen, recording, report):
    """Either way, speaker2's turns are unsure."""
    if request.param == "report":
        screen.open(report.as_uri()).wait_for_sound()
    else:
        screen.open(f"http://127.0.0.1:{usual_server().port}")
        screen.alter_updates(
            'for (const turn of update.final) turn.confidence = turn.speaker === "speaker2" ? 0.5 : 0.9'
        )
        screen.label_file(recording)
    yield screen
    assert screen.errors() == []


def speakers_of_turns(view):
    return [speaker for _, speaker, _ in view.lines()]


def test_a_click_plays_from_there_at_any_zoom_and_scroll(view):
    assert view.names() == ["speaker1", "speaker2"]
    assert "model builtin" in view.texts(".facts")[0].replace("\xa0", " ")
    assert view.played_from(lambda: view.click(".wave", 0.6)) == pytest.approx(0.6 * SECONDS, abs=0.1)
    assert view.texts(".selection bdi") == ["speaker2"]
    view.press(Keys.LEFT * 3, "+")
    assert view.played_from(lambda: view.click(".wave", 0.6)) == pytest.approx(0.3 * SECONDS, abs=0.1)
    ActionChains(view.driver).scroll_from_origin(ScrollOrigin.from_element(view[".wave"]), 5000, 0).perform()
    wait_until(lambda: view.run("return parseFloat(document.querySelector('.window').style.left)") > 49)
    assert view.played_from(lambda: view.click(".wave", 0.2)) == pytest.approx(0.6 * SECONDS, abs=0.1)


def test_one_name_merges_two_speakers_and_undo_and_redo_retrace_it(view):
    view.download("turns-rttm")
    assert not view.warns_before_leaving()
    view.rename(2, "Ana")
    view.rename(1, "Ana")
    assert (view.names(), view.texts(".talk .share")) == (["Ana"], ["100%"])
    assert view.warns_before_leaving()
    view.press("z", holding=Keys.CONTROL)
    assert view.names() == ["speaker1", "Ana"]
    view.click("[data-action=redo]")
    assert set(speakers_of_turns(view)) == {"Ana"}


def test_by_keyboard_an_unsure_turn_is_heard_split_and_given_away(view):
    before = speakers_of_turns(view)
    first = before.index("speaker2")
    assert view.played_from(lambda: view.press("n")) == pytest.approx(6.3, abs=0.4)
    view.press(Keys.DOWN, Keys.UP)  # back to its start
    view.press(Keys.RIGHT * 10, holding=Keys.SHIFT)
    view.press("s", "g")
    view.press("Cy", Keys.ENTER)
    assert speakers_of_turns(view) == [*before[: first + 1], "Cy", *before[first + 1 :]]
    view.press(Keys.UP, "c")
    assert view.lines()[first][1:] == ("speaker2", "1.0 s")
    for _ in range(before.count("speaker2") - 1):
        view.press("n", "1")
    view.press("n")
    assert view.texts(".news") == ["No unsure turn is left"]
    assert speakers_of_turns(view)[-1] == "speaker1"


def test_corrected_downloads_and_the_saved_report_hold_what_was_on_screen(view, tmp_path):
    view.rename(1, HOSTILE_NAME)
    view.played_from(lambda: view.click(".lanes li:nth-child(2) canvas", 0.6))
    view.click(".tools [data-action=choose]")
    view.click(".choices button:last-child")
    lines, names = view.lines(), view.names()
    assert names[0] == HOSTILE_NAME and names[-1] == "New speaker"
    assert view.run("return document.querySelectorAll('.viewer img').length") == 0

    downloads = {form: shutil.copy(view.download(f"turns-{form}"), tmp_path) for form in ("json", "csv", "rttm")}
    assert not view.warns_before_leaving()
    view.download("save").copy(saved := tmp_path / "saved.html")
    for path in (downloads["json"], saved):
        record = json.loads(run("convert", path, "--format", "json").out)
        assert [(clock(turn["start"]), turn["speaker"]) for turn in record["turns"]] == [line[:2] for line in lines]
        assert record["recording"] == "Ana &amp; Bo"
    for form, path in downloads.items():
        with open(path, newline="", encoding="utf-8") as file:
            assert file.read() == run("convert", saved, "--format", form).out

    view.open(saved.as_uri()).wait_for_sound()
    assert (view.lines(), set(view.names())) == (lines, set(names))
    assert view.run("return document.querySelector('audio').duration") == pytest.approx(SECONDS, abs=0.2)
    assert view.download("save").stat().st_size == pytest.approx(saved.stat().st_size, abs=100)  # nothing piles up
