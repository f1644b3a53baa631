"""How soon a long report is ready in a browser, and how soon an edit shows.

The meeting is simulated: three hours, twenty speakers and 30,000 words. Its sound is the demo's, repeated.
Times run from the start of loading, or from a key press, to the end of the frame that shows the result.
CPU is the time of the page's main thread, which other work on the machine hardly changes.
"""

import random
import shutil
import statistics
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from math import ceil, isnan, nan
from pathlib import Path
from tempfile import TemporaryDirectory

import streamdiar
from benchmarks.browsers import start_chromium, start_firefox
from benchmarks.common import print_header, print_row
from streamdiar.viewer.report import pack
from streamdiar.viewer.sound import BITS_PER_SECOND, sound_of

DEMO = Path(streamdiar.__file__).parent / "cli" / "demo.opus"
WORDS = "the a we it and to of that budget garden Saturday think should really meeting number because next plan".split()  # noqa: SIM905
NAMES = "Ana María Fernández de la Cruz y Villalobos", "Bo", "李明", "مريم", "Dr. Chidi Okonkwo-Harrington"

# Each has its key, a name to type first, and how the viewer's announcement begins.
STEPS = [
    ("next unsure turn", "n", None, ""),
    ("give a turn", "9", None, "Gave the turn"),
    ("split a turn", "s", None, "Split the turn"),
    ("rename", "Enter", "Zoë", "speaker"),
    ("merge", "Enter", "Bo", "Merged Zoë into Bo"),
    ("undo", "z", None, "Undone: Zoë is now Bo"),
]

PAUSE_IN_TURN = """
    const audio = document.querySelector("audio");
    audio.pause();
    audio.currentTime = arguments[0];
"""
READY = """
    const done = arguments[0];
    (function check() {
        if (document.querySelector(".line") && document.querySelector("audio").readyState) done(performance.now());
        else requestAnimationFrame(check);
    })();
"""
# A task that is queued from a frame's callback runs once that frame has been laid out and painted.
TIME_EDIT = """
    const [key, name, done] = arguments;
    const input = document.querySelector(".lanes li:nth-last-child(2) input");
    if (name) input.focus();
    setTimeout(() => {
        const start = performance.now();
        if (name) Object.assign(input, { value: name }).dispatchEvent(new Event("input"));
        const target = name ? input : document.body;
        target.dispatchEvent(new KeyboardEvent("keydown", { key, ctrlKey: key === "z", bubbles: true }));
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
    }, 200);
"""


def long_meeting(seconds=3 * 3600, speakers=20, words=30_000):
    """A JSON result with a transcript."""
    rng, turns, segments, pace = random.Random(0), [], [], seconds / words
    names = [*NAMES, *(f"speaker{number + 1}" for number in range(len(NAMES), speakers))][:speakers]
    said = 0
    while said < words:
        (speaker,) = rng.choices(names, [1 / (rank + 2) for rank in range(speakers)])
        count = min(rng.randint(1, 14), words - said)
        times = [round(pace * (said + number), 3) for number in range(count + 1)]
        own = [
            {"word": f" {rng.choice(WORDS)}", "start": start, "end": end, "speaker": speaker}
            for start, end in zip(times, times[1:], strict=False)
        ]
        text = "".join(word["word"] for word in own)
        segments.append({"start": times[0], "end": times[-1], "text": text, "speaker": speaker, "words": own})
        overlaps = rng.random() < 0.1 and said + count < words
        end, confidence = round(times[-1] + (0.1 if overlaps else -0.1), 3), 0.6 if rng.random() < 0.1 else 0.95
        turns.append({"start": times[0], "end": end, "speaker": speaker, "confidence": confidence})
        said += count
    return {"recording": "all hands", "duration": seconds, "model": "builtin", "turns": turns, "segments": segments}


def report_with_sound(record):
    mp3, levels = sound_of(DEMO, None)
    repeats = ceil(record["duration"] * BITS_PER_SECOND / 8 / len(mp3))
    return pack(record, mp3 * repeats, levels * (repeats + 1))


def cpu_ms(driver):
    """Of the page's main thread, so far. Firefox does not tell."""
    if driver.name != "chrome":
        return nan
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(1000 * metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def measure(driver, page, turn):
    """Each step, with its milliseconds by the clock and of CPU. The edits are made in that turn."""
    driver.get("about:blank")
    if driver.name == "chrome":
        driver.execute_cdp_cmd("Performance.disable", {})
        driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
    driver.get(page.as_uri())
    yield "ready, with sound", driver.execute_async_script(READY), cpu_ms(driver)
    for step, key, name, news in STEPS:
        driver.execute_script(PAUSE_IN_TURN, (turn["start"] + turn["end"]) / 2)
        before = cpu_ms(driver)
        yield step, driver.execute_async_script(TIME_EDIT, key, name), cpu_ms(driver) - before
        assert driver.execute_script("return document.querySelector('.news').textContent").startswith(news), step


def main():
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--firefox", action="store_true", help="in place of Chromium")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        page, record = Path(folder, "report.html"), long_meeting()
        page.write_text(report_with_sound(record), "utf-8")
        print(f"The report has {page.stat().st_size / 1e6:.0f} MB.\n")
        with (start_firefox if arguments.firefox else start_chromium)(shutil.which, folder) as driver:
            driver.set_window_size(1440, 1000)
            runs = [list(measure(driver, page, record["turns"][0])) for _ in range(arguments.repeats)]
    print_header(["Step", "Median, ms", "Worst, ms", "Median CPU, ms", "Worst CPU, ms"])
    for repeats in zip(*runs, strict=True):
        steps, clock, cpu = zip(*repeats, strict=True)
        figures = statistics.median(clock), max(clock), statistics.median(cpu), max(cpu)
        print_row([steps[0], *("" if isnan(figure) else f"{figure:.0f}" for figure in figures)])


if __name__ == "__main__":
    main()
