"""The live page, in real browsers with a recording for a microphone. tests/viewer/ has what it shares with reports."""

import json
import subprocess
from contextlib import contextmanager

import av
import numpy as np
import pytest
import soundfile
from browser import screen_in
from command_line import wait_until
from helpers import DEMO_AUDIO, RATE, cut, live_turns, main_label
from media import encode, video
from selenium.webdriver import ActionChains, Keys
from serving import TOKEN, Server, usual_server

from streamdiar import Turn
from streamdiar.viewer.sound import BITS_PER_SECOND, sound_of

QUICK = "--method", "bic", "--activity", "energy"


@pytest.fixture(scope="module")
def speech(demo):
    """One speaker until 4 s, and another from 4.4 s."""
    return cut(demo[0], 2, 12.3)


@pytest.fixture(scope="module")
def recording(speech, tmp_path_factory):
    return encode(tmp_path_factory.mktemp("audio") / "talk.wav", speech)


@pytest.fixture(scope="module")
def chromium(program, recording, tmp_path_factory):
    microphone = "--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={recording}%noloop"
    with screen_in("chromium", program, tmp_path_factory.mktemp("downloads"), *microphone) as screen:
        yield screen


@pytest.fixture(params=["chromium", "firefox"])
def screen(request, program, tmp_path_factory):
    if request.param == "chromium":
        yield request.getfixturevalue("chromium")
    else:
        with screen_in("firefox", program, tmp_path_factory.mktemp("downloads")) as screen:
            yield screen


def visit(screen, server, microphone="granted", **window):
    origin = f"http://127.0.0.1:{server.port}"
    if screen.is_chromium:
        permission = {"origin": origin, "permission": {"name": "microphone"}, "setting": microphone}
        screen.driver.execute_cdp_cmd("Browser.setPermission", permission)
    return screen.open(origin, **window)


@contextmanager
def talking(screen, program, recording):
    """Chromium's stand-in for a microphone plays by itself."""
    screen.wait_for("#main", "Stop")
    if screen.is_chromium:
        yield
    else:
        with subprocess.Popen([program("paplay"), recording], env=screen.environment):
            yield


def result_of(page):
    record = json.loads(page.download("turns-json").read_bytes())
    return record["duration"], [Turn(**turn) for turn in record["turns"]]


def test_by_keyboard_the_microphone_finds_the_speakers_across_a_restart(screen, program, recording):
    with Server() as first:
        page = visit(screen, first)
        page.press(Keys.TAB, Keys.ENTER)
        with talking(page, program, recording):
            wait_until(page.names)
            wait_until(lambda: first.metric("audio_seconds_total") > 7)
            first.kill()
            page.wait_for("#state", "Reconnecting")
    with Server(port=first.port):
        page.wait_for("#state", "Connected")
        page.wait_for(".facts", r"^(0:1[3-9]|0:[2-5]|[1-9])")
        page.press(Keys.SPACE)
        page.wait_for("#state", "Finished")
    assert page.warns_before_leaving()
    duration, turns = result_of(page)
    assert not page.warns_before_leaving()
    start = turns[0].start
    assert (main_label(turns, start, start + 3.5), main_label(turns, start + 5, start + 10)) == ("speaker1", "speaker2")
    assert 8 < sum(turn.duration for turn in turns) < 11  # none lost, and none twice
    assert page.wait_for_sound().played_from(lambda: page.click(".wave", 0.25)) == pytest.approx(duration / 4, rel=0.02)


def test_neither_a_double_click_on_stop_nor_another_start_erases_a_recording(chromium):
    page = visit(chromium, usual_server())
    page.click("#main")
    wait_until(page.names)
    ActionChains(page.driver).double_click(page["#main"]).perform()
    page.wait_for("#state", "Finished")
    lines = page.lines()
    for button in ("#main", "#demo"):
        page.click(button)
        assert page["#question"].is_displayed()
        page.press(Keys.ENTER)
        assert (page.lines(), page["#state"].text) == (lines, "Finished")
    assert page.download("save").stat().st_size > 50_000
    page.click("#demo")  # now that it is saved, with no question
    page.wait_for("h2", "demo")


def test_a_name_stays_when_the_engine_merges_its_label_into_another(chromium):
    page = visit(chromium, usual_server())
    page.alter_updates("if (window.merge) update.aliases = [window.merge], window.merge = null")
    page.click("#main")
    wait_until(lambda: page.names() == ["speaker1", "speaker2"])
    page.rename(2, "Ana")
    page.run('window.merge = { speaker: "speaker2", same_as: "speaker1" }')
    wait_until(lambda: len(page.names()) == 1)
    page.click("#main")
    page.wait_for("#state", "Finished")
    assert page.names() == ["Ana"]


def test_a_wrong_token_is_called_wrong_and_enter_submits(chromium, recording):
    with Server(*QUICK, token=TOKEN) as server:
        page = visit(chromium, server)
        page["#file"].send_keys(str(recording))
        page.wait_for("#problem", "needs its access token")
        page.press("not-the-token", Keys.ENTER)
        page.wait_for("#problem", "That token is wrong")
        page.press(TOKEN, Keys.ENTER)
        page.wait_for("#state", "Finished")
        assert not page["#access"].is_displayed() and page.names()


def test_on_a_phone_a_file_gives_exactly_the_turns_of_a_local_stream(chromium, speech, tmp_path):
    soundfile.write(tmp_path / "talk.wav", speech, RATE, "FLOAT")
    page = visit(chromium, usual_server(), width=340).label_file(tmp_path / "talk.wav")
    duration, turns = result_of(page)
    assert duration == 10.3
    assert [(t.start, t.end, t.speaker) for t in turns] == [(t.start, t.end, t.speaker) for t in live_turns(speech)]
    assert page.run("return document.documentElement.scrollWidth") <= 340
    loaded = page.run("return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert loaded and all(url.startswith(page.driver.current_url) for url in loaded)
    assert page.errors() == []


def test_a_file_in_a_codec_that_browsers_lack_is_labelled_and_plays(chromium, speech, tmp_path):
    with av.open(tmp_path / "talk.wma", "w") as container:
        stream = container.add_stream("wmav2", RATE, layout="mono", bit_rate=48_000)
        frame = av.AudioFrame.from_ndarray(np.array(speech[None]), "flt", "mono")
        frame.rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    page = visit(chromium, usual_server()).label_file(tmp_path / "talk.wma")
    assert page.names() == ["speaker1", "speaker2"]
    assert page.played_from(lambda: page.click(".wave", 0.5)) == pytest.approx(5.2, abs=0.2)


def test_a_video_whose_sound_starts_late_keeps_the_videos_times(chromium, speech, tmp_path):
    page = visit(chromium, usual_server()).label_file(video(tmp_path / "late.mp4", [(3, RATE, speech)], 14))
    duration, turns = result_of(page)
    assert (duration, turns[0].start) == (pytest.approx(13.3, abs=0.2), pytest.approx(3, abs=0.2))


def long_mp3(folder, minutes):
    """The demo, over and over."""
    mp3, _ = sound_of(DEMO_AUDIO, None)
    size = minutes * 60 * BITS_PER_SECOND // 8
    (folder / "long.mp3").write_bytes((mp3 * (size // len(mp3) + 1))[: size - size % 144])  # whole frames
    return folder / "long.mp3"


def test_an_mp3_of_105_minutes_is_labelled_to_its_end_in_little_memory(chromium, tmp_path):
    with Server(*QUICK) as server:
        page = visit(chromium, server)
        page["#file"].send_keys(str(long_mp3(tmp_path, 105)))
        page.wait_for("#state", "Finished", patiences=15)
    duration, turns = result_of(page)
    assert duration == pytest.approx(6300, abs=1) and turns[-1].end > 6290
    page.driver.execute_cdp_cmd("HeapProfiler.collectGarbage", {})
    heap = page.driver.execute_cdp_cmd("Runtime.getHeapUsage", {})
    assert heap["usedSize"] + heap["backingStorageSize"] < 100e6  # its samples are 400 MB


def test_a_file_goes_on_after_a_restart_and_says_how_much_was_labelled_when_stopped(chromium, tmp_path):
    with Server(*QUICK) as first:
        page = visit(chromium, first)
        page["#file"].send_keys(str(long_mp3(tmp_path, 105)))
        page.wait_for("#now", r"^[1-9].* of 1:45:00")  # past a checkpoint
    page.wait_for("#now", "Waiting for the server")
    with Server(*QUICK, port=first.port) as second:
        wait_until(lambda: second.metric("audio_seconds_total") > 200)  # more than the page had in hand
        assert second.metric("resumes_total") == 1
        page.click("#main")
    page.wait_for("#now", r"^Labelled \d+:\d\d of 1:45:00$")
    duration, turns = result_of(page)
    assert page["#state"].text == "Stopped" and page["#now"].text.startswith(f"Labelled {int(duration // 60)}:")
    assert duration - 5 < turns[-1].end <= duration < 6000


def test_audio_outlasts_a_long_outage_and_can_be_saved_and_labelled(chromium):
    with Server() as first:
        page = visit(chromium, first)
        page.click("#main")
        wait_until(page.names)
    page.wait_for("#state", "Reconnecting")
    page.run("const now = performance.now.bind(performance); performance.now = () => now() + 3600e3")  # an hour passes
    page.wait_for("#caption", r"of (0:1[2-9]|0:[2-5]|[1-9])")
    assert page["#state"].text == "Reconnecting…"
    page.click("#main")
    page.wait_for("#main", "Stop waiting")
    page.click("#main")
    page.wait_for("#now", "^Labelled 0:0")
    page.download("turns-rttm")
    assert page.warns_before_leaving()  # most of it is in no file yet
    sound = soundfile.info(page.download("audio"))
    assert sound.duration > 11.5 and not page.warns_before_leaving()

    with Server(port=first.port):
        page.click("#again")
        page.wait_for("#state", "Finished")
    duration, turns = result_of(page)
    assert duration == pytest.approx(sound.duration, abs=0.01) and main_label(turns, 5, 10) == "speaker2"


def test_labels_from_the_fallback_are_called_rough_and_can_be_made_again(chromium):
    page = visit(chromium, usual_server())
    page.alter_updates("update.fallback = !window.hasCaughtUp")
    page.click("#main")
    wait_until(page.lines)
    page.click("#main")
    page.wait_for("#fallback", "rougher method labelled part of this")
    page.run("window.hasCaughtUp = true")
    page.click("#again")
    wait_until(lambda: page.texts("#state, #fallback") == ["Finished", ""])
    assert page.lines() and page.warns_before_leaving() and not page["#again"].is_displayed()


def test_a_start_while_the_server_is_down_names_the_server_and_keeps_the_last_result(chromium, recording):
    with Server(*QUICK) as server:
        page = visit(chromium, server).label_file(recording)
    lines = page.lines()
    page.click("#main")
    page.click("#question [value=discard]")
    page.wait_for("#problem", f"The server at 127.0.0.1:{server.port} cannot be reached")
    assert page.lines() == lines != []


def test_a_denied_microphone_and_a_dropped_text_file_are_explained(chromium):
    page = visit(chromium, usual_server(), microphone="denied")
    page.click("#main")
    page.wait_for("#problem", "The microphone is blocked. Allow it")
    page.run("""
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["words"], "<b>notes.txt"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    """)
    page.wait_for("#problem", "Cannot read <b>notes.txt: it is not audio")


def test_the_client_refuses_an_address_without_a_scheme(chromium):
    refusal = visit(chromium, usual_server()).run("""
        const { Stream } = await import("/streamdiar.mjs");
        try { new Stream("localhost:7007"); } catch ({ code, message }) { return [code, message]; }
    """)
    assert refusal == ["bad_option", "the address must be ws://HOST:PORT"]
