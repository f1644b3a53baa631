"""The viewer in a real browser, as a person sees it."""

import re
from contextlib import contextmanager, suppress
from itertools import batched

import pytest
from command_line import PATIENCE_SECONDS, wait_until
from selenium.webdriver import ActionChains, Keys
from sound_server import null_sink

from benchmarks.browsers import start_chromium, start_firefox


@contextmanager
def screen_in(browser, program, downloads, *chromium_flags):
    if browser == "chromium":
        with start_chromium(program, downloads, *chromium_flags) as driver:
            yield Screen(driver, downloads)
    else:
        with null_sink(program("pulseaudio")) as environment, start_firefox(program, downloads, environment) as driver:
            yield Screen(driver, downloads, environment)


class Screen:
    """A browser's tab, with the viewer in it."""

    def __init__(self, driver, downloads, environment=None):
        self.driver, self.downloads, self.environment = driver, downloads, environment
        self.run = driver.execute_script
        self.is_chromium = driver.name == "chrome"
        driver.set_page_load_timeout(PATIENCE_SECONDS)

    def open(self, url, width=1200, height=800, scheme="light", scale=1):
        self.driver.get("about:blank")
        if self.is_chromium:
            size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            self.errors()
        else:
            self.driver.set_window_size(width, height + 100)
        self.driver.get(url)
        self.settle()
        return self

    def __getitem__(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        self.settle()
        return self.run("return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)

    def settle(self):
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def errors(self):
        return self.driver.get_log("browser") if self.is_chromium else []

    def wait_for(self, selector, pattern, patiences=1):
        for _ in range(patiences):
            with suppress(AssertionError):
                return wait_until(lambda: re.search(pattern, self[selector].text))
        pytest.fail(f"{selector} never showed {pattern!r}. The page says:\n{self['body'].text}")

    def press(self, *keys, holding=None):
        actions = ActionChains(self.driver, duration=0)
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            actions.send_keys(*keys).perform()
        self.settle()

    def click(self, selector, share=None):
        """`share` is how far across it."""
        element = self[selector]
        if share is None:
            element.click()
        else:
            across = round((share - 0.5) * element.size["width"])
            ActionChains(self.driver, duration=0).move_to_element_with_offset(element, across, 0).click().perform()
        self.settle()

    def label_file(self, path):
        self["#file"].send_keys(str(path))
        self.wait_for("#state", "Finished")
        return self.wait_for_sound()

    def alter_updates(self, script):
        """Run a script on each `update` from the server, for what the engine does too seldom to wait for."""
        self.run(f"""
            const parse = window.JSON.parse;  // in Firefox, this script has a JSON of its own
            window.JSON.parse = (text) => {{
                const update = parse(text);
                if (update.type === "update") {{ {script} }}
                return update;
            }};
        """)

    def names(self):
        self.settle()
        return self.run("return [...document.querySelectorAll('.lanes input')].map((input) => input.value)")

    def rename(self, lane, name):
        self.click(f".lanes li:nth-child({lane}) input")
        self.press(name, Keys.ENTER)

    def lines(self):
        """Each one's time, speaker and text."""
        parts = self.texts(".line :is(.at, bdi, p)")
        return list(batched(parts, 3, strict=True))

    def wait_for_sound(self):
        wait_until(lambda: self.run("return document.querySelector('audio')?.readyState"))
        return self

    def played_from(self, action):
        """Where the sound starts after this, once it is heard to move on. It is paused again."""
        self.run("""
            window.audio = document.querySelector("audio");
            window.soughtAt = null;
            audio.addEventListener("seeking", () => (window.soughtAt = audio.currentTime), { once: true });
        """)
        action()
        wait_until(lambda: self.run("return soughtAt !== null && audio.currentTime > soughtAt + 0.05"))
        return self.run("audio.pause(); return soughtAt")

    def warns_before_leaving(self):
        return self.run("return !dispatchEvent(new Event('beforeunload', { cancelable: true }))")

    def download(self, action):
        for path in self.downloads.iterdir():
            path.unlink()
        if action != "save":
            self.click(".download")
        self.click(f"[data-action={action}]")

        def is_finished():
            paths = list(self.downloads.iterdir())
            return len(paths) == 1 and paths[0].suffix not in (".crdownload", ".part") and paths[0].name[0] != "."

        wait_until(lambda: is_finished() and self.settle() is None and is_finished())
        return next(self.downloads.iterdir())
