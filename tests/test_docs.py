"""The manual's examples run, and its links lead somewhere."""

import ast
import asyncio
import re
import shutil
from importlib import import_module
from unittest import mock

import pytest
from helpers import DEMO_AUDIO, RATE, ROOT, cut, examples, labels
from media import encode
from serving import as_int16, usual_server

from streamdiar import Diarizer

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def run_examples(page, **names):
    for example in examples(page):
        exec(example, names)
    return names


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_no_page_has_examples_that_are_not_run():
    tested = {"README.md", "python.md", "transcripts.md", "classic-methods.md", "deployment.md"}
    tested |= {"live.md", "agents.md", "pipecat.md", "livekit.md"}  # the last two in tests/integrations
    assert {page.name for page in PAGES if examples(page)} <= tested


def test_the_readme_example_finds_the_demos_speakers(capsys):
    shutil.copy(DEMO_AUDIO, "meeting.opus")
    run_examples("README.md")
    assert set(re.findall(r"speaker\d+", capsys.readouterr().out)) == {"speaker1", "speaker2", "speaker3"}


def test_the_python_examples_run(capsys):
    shutil.copy(DEMO_AUDIO, "meeting.opus")
    names = run_examples("docs/python.md", __name__="__main__")
    assert len(labels(names["turns"])) == 3
    assert len(names["batch"]) == 4 and not names["batch"].failures
    printed = capsys.readouterr().out
    promised = re.findall(r"print\(.*\)  # (.*)", "".join(examples("docs/python.md")))
    assert promised and [line for line in promised if line not in printed] == []


def test_the_transcript_examples_run_with_the_real_faster_whisper(tiny_whisper, demo, tmp_path, monkeypatch, capsys):
    encode(tmp_path / "meeting.wav", cut(demo[0], 0, 3), 44_100)
    monkeypatch.setattr(import_module("faster_whisper.transcribe"), "download_model", lambda *_, **__: tiny_whisper)
    run_examples("docs/transcripts.md")
    assert re.search("Ana +Good morning", capsys.readouterr().out)
    assert '"Ana"' in (tmp_path / "meeting.TextGrid").read_text()
    assert "speaker1: Good morning" in (tmp_path / "meeting.srt").read_text()


def test_the_fallback_example_falls_back_under_a_backlog(demo):
    clock = mock.Mock(monotonic=iter(range(100)).__next__)
    chunks = cut(demo[0], 0, 6).reshape(-1, RATE)
    given = {"diarizer": Diarizer(), "chunks": chunks, "seconds_of_audio_waiting": 10, "time": clock}
    assert run_examples("docs/classic-methods.md", **given)["update"].fallback


def test_the_client_example_gets_a_summary(demo):
    (example,) = examples("docs/deployment.md")
    example = example.replace("ws://localhost:7007", usual_server().url)
    names = {"audio": [as_int16(cut(demo[0], 0, 2)).repeat(3).tobytes()]}
    asyncio.run(eval(compile(example, "deployment.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names))
    assert names["client"].summary["seconds"] == 2


def test_the_caption_example_prints_each_word_once_with_its_speaker(demo, capsys):
    words = iter([[], [(0.8, 1.2, "Good")], *[[]] * 7, [(9.2, 9.8, "paths")]])
    run_examples("docs/live.md", chunks=cut(demo[0], 0, 10).reshape(-1, RATE), recognise=lambda chunk: next(words))
    assert capsys.readouterr().out.splitlines() == ["speaker1 Good", "speaker2 paths"]


def test_the_agent_example_names_both_speakers(demo, tmp_path, capsys):
    encode(tmp_path / "ana.wav", cut(demo[0], 31.8, 36.8))
    names = run_examples("docs/agents.md", frames=map(bytes, as_int16(cut(demo[0], 0, 12)).reshape(-1, 320)))
    assert "Ana stop" in capsys.readouterr().out and names["label"] == "speaker2" and names["stream"].seconds == 72
    assert len(Diarizer(voices=names["known"]).enrolled) == 1


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []
