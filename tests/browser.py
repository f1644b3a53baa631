"""Headless Chromium."""

from command_line import PATIENCE_SECONDS
from selenium import webdriver

FLAGS = (
    "--headless",
    "--no-sandbox",  # which cannot start as root in a container
    "--disable-background-networking",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--mute-audio",
)


def start_chromium(program, *flags):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in (*FLAGS, *flags):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    driver = webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))
    driver.set_page_load_timeout(PATIENCE_SECONDS)
    return driver
