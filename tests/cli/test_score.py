import json

import pytest
from command_line import run


def rttm(recording, *turns):
    return "".join(f"SPEAKER {recording} 1 {at} {length} <NA> <NA> {who} <NA> <NA>\n" for at, length, who in turns)


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "ref/a.rttm": rttm("a", (0, 10, "ann"), (8, 6, "bob")),
        "hyp/a.rttm": rttm("a", (1, 10, "x"), (11, 5, "y")),
        "ref/b.rttm": rttm("b", (0, 4, "cy")),
        "hyp/b.rttm": rttm("b", (0, 4, "x")),
        "a.uem": "a 1 2 8\n",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)


def total(*arguments):
    return json.loads(run("score", "--json", *arguments).out)["total"]


def test_the_table_has_each_recording_and_a_total_weighted_by_speech():
    assert [line.split() for line in run("score", "ref", "hyp").out.splitlines()[1:]] == [
        ["a", "37.50", "18.75", "12.50", "6.25", "16.00"],
        ["b", "0.00", "0.00", "0.00", "0.00", "4.00"],
        ["TOTAL", "30.00", "15.00", "10.00", "5.00", "20.00"],
    ]


@pytest.mark.parametrize(
    ("option", "speech", "missed"), [("--collar=0.5", 12, 1.5), ("--skip-overlap", 12, 1), ("--uem=a.uem", 6, 0)]
)
def test_an_option_narrows_what_is_scored(option, speech, missed):
    errors = total("ref/a.rttm", "hyp/a.rttm", option)
    assert (errors["speech"], errors["missed"]) == (speech, missed)


@pytest.mark.parametrize(
    ("gone", "lack"), [("hyp/a.rttm", "no hypothesis for a"), ("ref/a.rttm", "no reference for a")]
)
def test_a_missing_file_is_an_error_and_gives_no_score(gone, lack, tmp_path):
    (tmp_path / gone).unlink()
    result = run("score", "ref", "hyp")
    result.failed_with(lack)
    assert result.out == ""


def test_an_empty_hypothesis_misses_all_the_speech(tmp_path):
    (tmp_path / "hyp/b.rttm").write_text("")
    assert total("ref", "hyp")["missed"] == 3 + 4


def test_two_files_of_differently_named_recordings_are_paired_with_a_warning():
    result = run("score", "ref/a.rttm", "hyp/b.rttm")
    assert result.status == 0
    assert "recording b against the reference of a" in result.err


def test_a_recording_in_two_files_of_a_folder_is_refused(tmp_path):
    (tmp_path / "hyp/a copy.rttm").write_text(rttm("a", (0, 1, "x")))
    run("score", "ref", "hyp").failed_with("also holds the recording a")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ref hyp --uem a.uem", "no span for b"),
        ("ref hyp --collar -1", "collar"),
        ("ref hyp --collar nan", "collar"),
        ("ref nowhere", "nowhere: No such file"),
        ("ref .", "holds no .rttm file"),
        ("ref a.uem", "line 1"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    run("score", *arguments.split()).failed_with(cause)
