"""The viewer writes its downloads in JavaScript. They equal, byte for byte, those of `streamdiar convert`."""

import json
import random
import subprocess
from pathlib import Path

import pytest
from command_line import run

from benchmarks.viewer import long_meeting
from streamdiar.viewer.report import blank_report

TEXTS = [
    *("Bo", "speaker6", "7", "__proto__", "Dr: Who", "=1+1", " @x", 'say "hi", then', "</script><b>", "a --> b"),
    *("{\\an8}\\N {y:i}", "R&D &amp;", "José", "Jose\u0301", "李\u3000明", "🙂", "a\xa0b\u2028c\td\r\ne", "Bo: yes"),
]


def corrected(program, folder, record, steps):
    """Each download by its name. The saved report is left in the folder."""
    for name, text in {"blank.html": blank_report(), "result.json": json.dumps(record)}.items():
        (folder / name).write_bytes(text.encode())
    (folder / "steps.json").write_text(json.dumps(steps))
    subprocess.run([program("node"), Path(__file__).with_name("correct.mjs"), folder], check=True)
    return {path.name: path.read_bytes().decode() for path in folder.glob("*-*")}


def converted(path, download, *options):
    of, form = download.split("-")
    result = run("convert", path, "--format", form, *["--turns-only"] * (of == "turns"), *options)
    assert result.status == 0, result.err
    return result.out


def awkward_meeting(rng):
    record = long_meeting(rng.choice([100, 3700]), speakers=7, words=320)  # 100 s gives times on half milliseconds
    for segment in rng.sample(record["segments"], len(TEXTS)):
        del segment["words"]
        segment |= {"text": rng.choice([*TEXTS, ""]), "speaker": rng.choice([segment["speaker"], "Bo", None])}
    for turn in record["turns"]:
        turn["confidence"] = rng.choice([0, 1, 0.125, 0.845, round(rng.random(), 3)])
    return record | {"recording": rng.choice(TEXTS).strip()}


@pytest.mark.parametrize("seed", range(8))
def test_after_any_corrections_each_download_is_what_convert_writes_from_the_saved_report(seed, program, tmp_path):
    rng = random.Random(seed)
    steps = [
        (rng.choice(["rename", "split", "turn", "line"]), rng.random(), rng.choice(TEXTS)) for _ in range(5 * seed)
    ]
    downloads = corrected(program, tmp_path, awkward_meeting(rng), steps)
    assert len(downloads) == 9
    for name, text in downloads.items():
        assert text == converted(tmp_path / "saved.html", name), name


def test_a_merge_in_the_viewer_is_the_merge_of_convert(program, tmp_path):
    record = long_meeting(300, speakers=3, words=800)
    first = record["turns"][0]["speaker"]
    other = next(turn["speaker"] for turn in record["turns"] if turn["speaker"] != first)
    corrected(program, tmp_path, record, [])
    before = (tmp_path / "saved.html").rename(tmp_path / "before.html")
    for name, text in corrected(program, tmp_path, record, [("rename", 0, other)]).items():
        assert text == converted(before, name, "--rename", f"{first}={other}"), name
