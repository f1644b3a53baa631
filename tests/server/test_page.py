"""The page and the JavaScript client, in headless Chromium with a recording for a microphone."""

import csv
import json
import re

import pytest
import soundfile
from browser import start_chromium
from command_line import wait_until
from helpers import RATE, cut, labels, live_turns, main_label
from selenium.webdriver import ActionChains, Keys
from serving import TOKEN, Server, usual_server

from benchmarks.speech import read_turns
from streamdiar.results.rttm import read_rttm

HOSTILE_NAME = '=1+1 <img src=x> "Ana"'


@pytest.fixture(scope="module")
def recording(demo, tmp_path_factory):
    """One speaker until 4 s, and another from 4.4 s."""
    path = tmp_path_factory.mktemp("audio") / "Ana &amp; Bo.wav"
    soundfile.write(path, cut(demo[0], 2, 12.3), RATE, "FLOAT")
    soundfile.write(path.with_name("microphone.wav"), cut(demo[0], 2, 12.3), RATE)
    return path


@pytest.fixture(scope="module")
def chromium(program, recording):
    microphone = f"--use-file-for-fake-audio-capture={recording.with_name('microphone.wav')}%noloop"
    with start_chromium(program, "--use-fake-device-for-media-stream", microphone) as driver:
        yield driver


class Page:
    def __init__(self, driver, server, downloads, microphone="granted", width=1100):
        self.driver, self._downloads = driver, downloads
        origin, command = f"http://127.0.0.1:{server.port}", driver.execute_cdp_cmd
        command(
            "Browser.setPermission", {"origin": origin, "permission": {"name": "microphone"}, "setting": microphone}
        )
        command("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)})
        size = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        command("Emulation.setDeviceMetricsOverride", size)
        driver.get_log("browser")
        driver.get(origin)

    def __getitem__(self, selector):
        return self.driver.find_element("css selector", selector)

    def wait_for(self, selector, pattern):
        try:
            wait_until(lambda: re.search(pattern, self[selector].text))
        except AssertionError:
            pytest.fail(f"{selector} never showed {pattern!r}. The page says:\n{self['body'].text}")

    def names(self):
        return [box.get_property("value") for box in self.driver.find_elements("css selector", "#speakers input")]

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def warns_before_leaving(self):
        return self.driver.execute_script("return !dispatchEvent(new Event('beforeunload', { cancelable: true }))")

    def download(self, suffix):
        self[f"button[value={suffix}]"].click()
        wait_until(lambda: any(path.stat().st_size for path in self._downloads.glob(f"*.{suffix}")))
        return next(self._downloads.glob(f"*.{suffix}"))


def test_by_keyboard_the_microphone_finds_the_speakers_across_a_restart(chromium, tmp_path):
    with Server() as first:
        page = Page(chromium, first, tmp_path)
        page.press(Keys.TAB, Keys.ENTER)
        page.wait_for("#now", "Speaker 1")
        page.wait_for("#clock", r"0:(0[7-9]|[1-5])")  # past the first checkpoint
        wait_until(lambda: first.metric("audio_seconds_total") > 7)
        first.kill()
    page.wait_for("#state", "Reconnecting")
    with Server(port=first.port) as second:
        page.wait_for("#state", "Connected")
        page.wait_for("#clock", r"0:(1[1-9]|[2-5])|^[1-9]")
        page.press(Keys.SPACE)
        page.wait_for("#state", "Finished")
        assert second.metric("resumes_total") == 1
    assert page.warns_before_leaving()
    (turns,) = read_rttm(page.download("rttm")).values()
    assert not page.warns_before_leaving()
    assert (main_label(turns, 0, 3.5), main_label(turns, 5, 10)) == ("Speaker_1", "Speaker_2")
    assert page.names() == ["Speaker 1", "Speaker 2"]
    assert 8 < sum(turn.duration for turn in turns) < 11  # none lost, and none twice


def test_on_a_phone_a_file_gives_its_exact_turns_and_names_stay_text(chromium, recording, demo, tmp_path):
    page = Page(chromium, usual_server(), tmp_path, width=340)
    page["#file"].send_keys(str(recording))
    page.wait_for("#state", "Finished")
    expected = live_turns(cut(demo[0], 2, 12.3))
    assert len(page.names()) == len(labels(expected)) == 2
    assert page["#caption"].text == recording.stem
    assert not page.warns_before_leaving()  # a file can be labelled again
    page["#speakers input"].click()
    page.press(HOSTILE_NAME)

    names = {"speaker1": HOSTILE_NAME, "speaker2": "Speaker 2"}
    turns = [{"start": turn.start, "end": turn.end, "speaker": names[turn.speaker]} for turn in expected]
    record = json.loads(page.download("json").read_text())
    assert record == {"recording": recording.stem, "duration": 10.3, "turns": turns}
    assert list(csv.reader(page.download("csv").read_text("utf-8-sig").splitlines()))[1][2] == f"'{HOSTILE_NAME}"
    assert len(read_turns(page.download("rttm"))) == len(expected)
    assert chromium.execute_script("return document.documentElement.scrollWidth") <= 340
    loaded = chromium.execute_script("return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert loaded and all(url.startswith(chromium.current_url) for url in loaded)
    assert chromium.get_log("browser") == []


def test_a_denied_microphone_and_a_dropped_text_file_are_explained(chromium, tmp_path):
    page = Page(chromium, usual_server(), tmp_path, microphone="denied")
    page["#main"].click()
    page.wait_for("#problem", "The microphone is blocked. Allow it")
    chromium.execute_script("""
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["words"], "<b>notes.txt"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    """)
    page.wait_for("#problem", "<b>notes.txt is not audio")


def test_the_page_asks_for_a_token_and_then_plays_the_demo(chromium, tmp_path):
    with Server("--method", "bic", token=TOKEN) as server:
        assert server.get("/metrics")[0] == 401
        page = Page(chromium, server, tmp_path)
        page["#demo"].click()
        page.wait_for("#problem", "needs its access token")
        page.press(TOKEN)
        page["#demo"].click()
        page.wait_for("#now", "Speaker 1")
        page["#main"].click()
        page.wait_for("#state", "Finished")


def test_the_client_refuses_an_address_without_a_scheme(chromium, tmp_path):
    Page(chromium, usual_server(), tmp_path)
    refusal = chromium.execute_script("""
        const { Stream } = await import("/streamdiar.mjs");
        try { new Stream("localhost:7007"); } catch ({ code, message }) { return [code, message]; }
    """)
    assert refusal == ["bad_option", "the address must be ws://HOST:PORT"]


def test_an_alias_joins_two_lanes_and_keeps_the_users_name(chromium, tmp_path):
    Page(chromium, usual_server(), tmp_path)
    turns = chromium.execute_script("""
        const conversation = new (await import("/conversation.mjs")).Conversation();
        const final = [{ start: 0, end: 1, speaker: "speaker1" }, { start: 1, end: 3, speaker: "speaker2" }];
        conversation.add({ final, pending: [], aliases: [], final_until: 3 });
        conversation.speakers.get("speaker2").name = "Ana";
        const aliases = [{ speaker: "speaker2", same_as: "speaker1" }];
        conversation.add({ final: [], pending: [], aliases, final_until: 4 });
        return conversation.turns();
    """)
    assert turns == [{"start": 0, "end": 3, "speaker": "Ana"}]
