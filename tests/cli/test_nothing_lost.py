"""Files that a command would replace, and results that --skip-existing may trust."""

import os
import shutil
from pathlib import Path
from unittest import mock

import pytest
from command_line import posix_only, run, started, wait_until
from helpers import DEMO_AUDIO, DEMO_RTTM, ROOT, cut
from media import encode

from streamdiar.cli import outputs
from streamdiar.cli.backups import GrowingFile, write_file

OPTIONS = "--method", "bic", "--out", "out"


@pytest.fixture(autouse=True)
def folders(demo, tmp_path, monkeypatch):
    """may/talk.wav and june/talk.wav, which are of one size, and an empty out/."""
    monkeypatch.chdir(tmp_path)
    for folder in ("may", "june", "out"):
        Path(folder).mkdir()
    encode(Path("may/talk.wav"), cut(demo[0], 0, 3))
    encode(Path("june/talk.wav"), cut(demo[0], 5, 8))


def results():
    return {path.name: path.read_text() for path in Path("out").glob("[!.]*")}


def is_skipped(recording, *options):
    outcome = run("diarize", recording, *OPTIONS, "--skip-existing", *options)
    assert outcome.status == 0, outcome.err
    return "kept the finished results" in outcome.err


@pytest.mark.parametrize("command", ["stream", "diarize"])
@pytest.mark.parametrize("form", ["rttm", "jsonl", "csv", "srt"])
def test_a_file_is_kept_as_a_numbered_backup_only_if_its_content_changes(command, form):
    name, arguments = f"talk.{form}", (command, "may/talk.wav", *OPTIONS, "--format", form)
    assert [run(*arguments).err for _ in range(2)] == ["", ""]
    [result] = results().values()
    own = [result + "a line added\n", result[:-5], "my own notes"]
    for number, text in enumerate(own, 1):
        Path("out", name).write_text(text)
        assert run(*arguments).err == f"streamdiar: kept the earlier {Path('out', name)} as {name}.~{number}~\n"
    assert results() == {name: result} | {f"{name}.~{number}~": text for number, text in enumerate(own, 1)}


def test_the_newest_backup_has_the_highest_number_after_others_are_deleted():
    for name in ("a[1]", "a[1].~10~", "a[1].~9~", "a1.~20~"):
        Path("out", name).write_text(name)
    write_file(Path("out/a[1]"), b"new")
    assert results()["a[1].~11~"] == "a[1]"


def test_a_corrected_transcript_is_kept_when_it_is_labelled_again():
    Path("out/demo.whisper-tiny.txt").write_text("corrected")
    run("label", ROOT / "tests/data/demo.whisper-tiny.json", "--rttm", DEMO_RTTM, "--out", "out", "--format", "txt")
    assert results()["demo.whisper-tiny.txt.~1~"] == "corrected"


def test_a_growing_file_leaves_the_earlier_one_whole_until_they_differ():
    (path := Path("out/a")).write_text("one two three")
    file = GrowingFile(path)
    file.write(b"one ")
    file.flush()
    assert results() == {"a": "one two three"}
    file.write(b"too")
    file.flush()
    assert results() == {"a": "one too", "a.~1~": "one two three"}
    file.close()


@pytest.mark.parametrize("command", ["stream", "diarize"])
def test_a_file_stays_if_its_backup_cannot_be_made(command):
    Path("out/talk.rttm").write_text("corrected")
    with mock.patch.object(shutil, "copyfileobj", side_effect=OSError(28, "No space left on device")):
        run(command, "may/talk.wav", *OPTIONS).failed_with("cannot keep a backup", "No space left")
    assert results() == {"talk.rttm": "corrected"}


@posix_only
def test_a_private_file_and_its_backup_stay_private():
    Path("out/talk.rttm").touch(0o600)
    run("diarize", "may/talk.wav", *OPTIONS)
    assert [Path("out", name).stat().st_mode & 0o777 for name in results()] == [0o600, 0o600]


@pytest.mark.parametrize("command", ["stream", "diarize"])
def test_only_a_recordings_own_result_is_skipped_wherever_it_has_moved(command):
    run(command, "may/talk.wav", *OPTIONS)
    shutil.copytree("may", "copy", copy_function=shutil.copyfile)
    assert is_skipped("copy/talk.wav")
    assert not is_skipped("june/talk.wav")
    assert is_skipped("june/talk.wav") and sorted(results()) == ["talk.rttm", "talk.rttm.~1~"]


def test_each_format_is_known_by_its_own_recording():
    run("diarize", "may/talk.wav", *OPTIONS, "--format", "csv")
    run("diarize", "june/talk.wav", *OPTIONS)
    assert is_skipped("may/talk.wav", "--format", "csv")
    assert not is_skipped("june/talk.wav", "--format", "rttm,csv")


def test_the_results_of_the_first_release_are_skipped_beside_newer_ones():
    Path("out/talk.rttm").write_text("from 0.1.0")
    run("diarize", shutil.copy("june/talk.wav", "other.wav"), *OPTIONS)
    assert is_skipped("may/talk.wav") and results()["talk.rttm"] == "from 0.1.0"


def test_results_that_were_interrupted_while_being_written_are_not_skipped():
    Path("out/talk.csv").write_text("of something else")
    with mock.patch.object(outputs, "write_file", side_effect=KeyboardInterrupt):
        assert run("diarize", "may/talk.wav", *OPTIONS, "--format", "csv").status == 130
    assert not is_skipped("may/talk.wav", "--format", "csv")


def test_a_damaged_ledger_vouches_for_nothing():
    run("diarize", "may/talk.wav", *OPTIONS)
    Path("out/.streamdiar/talk.of").write_bytes(b'{"format":1,"recordings":{"\xff')
    assert [is_skipped("may/talk.wav") for _ in range(2)] == [False, True]


@posix_only
@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_the_partial_result_of_a_stream_that_was_stopped_is_not_skipped(stop):
    with started("stream", DEMO_AUDIO, "--realtime", *OPTIONS) as process:
        wait_until(lambda: os.path.exists("out/demo.rttm"))
        getattr(process, stop)()
        process.wait()
    assert not is_skipped(DEMO_AUDIO)
