"""The report, in a real browser."""

import pytest
from browser import start_chromium
from command_line import wait_until
from helpers import RATE
from media import encode

from streamdiar import Diarization, Turn

NAME = '<img src=x onerror="document.title=1"> $style'
WORDS = "</script><b>bold</b> & plain"


@pytest.fixture(scope="module")
def page(program, demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    audio = encode(folder / "talk.wav", demo[0][: 20 * RATE])
    result = Diarization((Turn(0, 6, NAME), Turn(5, 19, "Bo")), 20, NAME, audio)
    result.label([{"start": 0, "end": 4, "text": "Hi"}, {"start": 7, "end": 19, "text": WORDS}]).save(folder / "a.html")
    audio.unlink()  # the report must not need it

    with start_chromium(program) as browser:
        browser.get((folder / "a.html").as_uri())
        yield browser


def find(page, selector):
    return page.find_element("css selector", selector)


def played_from(page, selector):
    page.execute_script("audio.pause(); audio.onseeking = () => (window.soughtAt = audio.currentTime)")
    page.execute_script("window.soughtAt = null")
    find(page, selector).click()
    wait_until(lambda: page.execute_script("return soughtAt !== null && audio.currentTime > soughtAt + 0.1"))
    return page.execute_script("audio.pause(); return soughtAt")


def test_a_click_on_the_timeline_plays_from_there(page):
    assert played_from(page, "#lanes") == pytest.approx(10, abs=0.2)
    assert page.execute_script("return audio.duration") == pytest.approx(20, abs=0.2)


def test_a_click_on_a_phrase_plays_it_and_marks_it(page):
    assert played_from(page, "article:last-child span") == pytest.approx(7, abs=0.1)
    assert find(page, ".heard").text == WORDS


def test_zooming_in_widens_the_timeline(page):
    before = find(page, "#lanes").size["width"]
    find(page, "#zoom-in").click()
    assert find(page, "#lanes").size["width"] == pytest.approx(2 * before, abs=2)
    find(page, "#zoom-out").click()


def test_talk_time_and_overlap_are_shown(page):
    assert find(page, "#talk tbody tr").text.split() == ["Bo", "14.0", "s", "70%", "1", "14.0", "s", "1.0", "s"]
    assert "Overlap\n1.0 s" in find(page, "#figures").text


def test_names_and_words_stay_text_and_nothing_is_loaded(page):
    assert find(page, "h1").text == NAME and page.title.startswith(NAME)
    assert not page.find_elements("css selector", "img, b")
    assert page.get_log("browser") == []
