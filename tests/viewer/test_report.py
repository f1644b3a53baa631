"""A report with a transcript, opened from disk."""

import pytest
from command_line import wait_until
from helpers import DEMO_AUDIO
from selenium.webdriver import Keys

from benchmarks.viewer import long_meeting
from streamdiar.viewer.report import embedded, refilled, report

WORDS = " </script><b>bold</b> & plain"
MARKED = """
    const [range] = CSS.highlights.get(arguments[0]) ?? [];
    return range?.startContainer.data.slice(range.startOffset, range.endOffset);
"""
IS_IN_VIEW = """
    const { left, top, width, height } = document.querySelector(arguments[0]).getBoundingClientRect();
    return Boolean(document.elementFromPoint(left + width / 2, top + height / 2)?.closest(arguments[0]));
"""


def meeting():
    """A line every two seconds, and Ana and Bo change every four. They overlap for one."""
    segments, turns = [], []
    for start in range(0, 44, 2):
        speaker = ("Ana", "Bo")[start // 4 % 2]
        words = [
            {"word": " Línea", "start": start, "end": start + 1},
            {"word": f" n{start}", "start": start + 1, "end": start + 2},
        ]
        words = [word | {"speaker": speaker} for word in words]
        segments.append(
            {"start": start, "end": start + 2, "text": f" Línea n{start}", "speaker": speaker, "words": words}
        )
        if start % 4 == 0:
            turns.append({"start": start, "end": start + 4 + (start == 0), "speaker": speaker, "confidence": 1})
    segments[0] = {"start": 0, "end": 2, "text": WORDS, "speaker": "Ana"}
    return {"recording": "<img src=x> $style", "duration": 44.5, "turns": turns, "segments": segments}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(report(meeting(), DEMO_AUDIO), "utf-8")
    return path


@pytest.fixture
def view(screen, path):
    yield screen.open(path.as_uri()).wait_for_sound()
    assert screen.errors() == []


def test_names_and_words_stay_text_and_nothing_is_loaded(view):
    assert view.texts("h2") == ["<img src=x> $style"] and view.driver.title.startswith("<img")
    assert view.lines()[0] == ("0:00", "Ana", WORDS)
    assert view.run("return performance.getEntriesByType('resource').length") == 0


def test_talk_time_and_overlap_are_shown(view):
    assert view[".talk li"].text.split("\n") == ["Ana", "25.0 s", "56%", "6 turns · longest 5.0 s · 1.0 s in overlap"]
    assert view[".overlap"].is_displayed()


def test_a_click_on_a_word_plays_from_it(view):
    share = view.run("""
        const line = document.querySelectorAll(".line p")[2], range = new Range();
        range.setStart(line.firstChild, 8);
        range.setEnd(line.firstChild, 9);
        const [word, whole] = [range, line].map((part) => part.getBoundingClientRect());
        return (word.left - whole.left) / whole.width;
    """)
    assert view.played_from(lambda: view.click(".line:nth-child(3) p", share)) == pytest.approx(5, abs=0.01)


def test_the_transcript_follows_the_sound(view):
    view.press(Keys.RIGHT * 8)
    assert view.run(MARKED, "heard") == "Línea" and view.run(IS_IN_VIEW, ".heard")
    view.press(" ")
    wait_until(lambda: view.texts(".heard p") == [" Línea n42"])
    assert view.run(IS_IN_VIEW, ".heard")


def test_a_selection_that_has_been_played_keeps_the_playhead_and_the_transcript(view):
    view.press(Keys.RIGHT, Keys.DOWN)
    view.run("document.querySelector('audio').playbackRate = 4")
    view.press("r")
    wait_until(lambda: view.run("const audio = document.querySelector('audio'); return audio.paused && !audio.seeking"))
    assert view.texts(".time b, .heard p") == [" Línea n10", "0:12"]


def test_a_search_goes_from_match_to_match(view):
    view.press("/", "linea N4")
    assert view.texts("output") == ["3 found"]
    view.press(Keys.ENTER * 3)
    assert (view.texts("output"), view.run(MARKED, "current")) == (["3 of 3"], "Línea n4")
    assert view.texts(".time b") == ["0:42"] and view.run(IS_IN_VIEW, ".selected")


def test_a_line_is_given_away_and_that_survives_a_reload_unless_the_file_has_changed(screen, path, tmp_path):
    view = screen.open(path.copy(tmp_path / "copy.html").as_uri())
    view.click(".line:nth-child(4) .who")
    view.press(Keys.ENTER)
    assert [speaker for _, speaker, _ in view.lines()[2:5]] == ["Bo", "Ana", "Ana"]
    assert view.texts(".talk b") == ["27.0 s", "18.0 s"]
    view.driver.refresh()
    view.wait_for(".talk b", "27.0 s")
    assert view.warns_before_leaving()
    (tmp_path / "copy.html").write_text(refilled(path.read_text("utf-8"), meeting() | {"recording": "other"}), "utf-8")
    view.driver.refresh()
    view.wait_for(".talk b", "25.0 s")


def test_tab_reaches_every_control_and_shows_where_it_is(view):
    reached = []
    for _ in range(30):
        view.press(Keys.TAB)
        name, outline = view.run("""
            const { dataset, ariaLabel, className } = document.activeElement;
            return [dataset.action ?? ariaLabel ?? className, getComputedStyle(document.activeElement).outline];
        """)
        assert "solid" in outline and "2px" in outline, name
        reached.append(name)
        if name == "nextUnsure":
            break
    assert {"help", "download", "save", "zoomIn", "Name of speaker 2", "toggle", "Position", "Speed", "split"} <= {
        *reached
    }


def test_a_long_meeting_without_sound_fits_a_phone_and_keeps_its_player_in_view(screen, tmp_path):
    (tmp_path / "long.html").write_text(report(long_meeting(), None), "utf-8")
    view = screen.open((tmp_path / "long.html").as_uri(), width=340, height=640, scheme="dark")
    assert len(view.names()) == 20
    assert view.run("return document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    assert view.run(IS_IN_VIEW, ".play") and view[".play"].get_attribute("aria-disabled")
    view.click(".overview", 0.5)
    assert view.texts(".time b")[0][:3] in ("1:2", "1:3")
    view.run("scrollTo(0, document.querySelector('.transcript').offsetTop)")
    assert view.run(IS_IN_VIEW, ".heard") and view.run(IS_IN_VIEW, ".play")


def test_a_result_can_be_taken_out_of_a_report_whatever_it_holds():
    assert embedded(report(meeting(), None)).count("\\u003c/script>") == 1
    assert embedded("<p>a page of someone else's</p>") is None
