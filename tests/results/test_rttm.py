import io

import pytest

from streamdiar import StreamdiarError, Turn, Update
from streamdiar.results.rttm import LONGEST_HELD_SECONDS, RttmWriter, read_rttm, read_uem, rttm_line

CLEAN = "SPEAKER talk 1 0.5 2.0 <NA> <NA> zoë <NA> <NA>\nSPEAKER talk 1 3.0 1.0 <NA> <NA> bob <NA> <NA>\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "my talk.rttm"
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("SPEAKER", "\ufeffSPEAKER"),
        CLEAN.replace(" <NA>\n", "\n"),
        ";; a comment\nSPKR-INFO talk 1 <NA> <NA> <NA> unknown bob <NA> <NA>\n" + CLEAN,
    ],
)
def test_a_file_as_people_save_it_gives_the_same_turns(text, saved):
    assert read_rttm(saved(text)) == {"talk": [Turn(0.5, 2.5, "zoë"), Turn(3, 4, "bob")]}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("3.0", "3,0", "'3,0' is not a time"),
        ("3.0", "nan", "not a time"),
        ("3.0", "1e308", "not a time"),
        ("1.0", "-1.0", "not a time"),
        ("bob <NA>", "bob smith", "hold a space"),
        (" <NA> bob <NA> <NA>", "", "this has 6"),
        ("\nSPEAKER", "\nSPEKER", "begins with SPEAKER"),
    ],
)
def test_a_faulty_line_is_named(old, new, cause, saved):
    with pytest.raises(StreamdiarError, match=f"line 2: .*{cause}"):
        read_rttm(saved(CLEAN.replace(old, new)))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_gives_the_same_turns(encoding, saved):
    assert read_rttm(saved(CLEAN, encoding), None if "16" in encoding else encoding) == read_rttm(saved(CLEAN))


def test_one_name_in_two_unicode_forms_is_one_speaker(saved):
    turns = read_rttm(saved(CLEAN.replace("bob", "zoe\u0308")))["talk"]
    assert {turn.speaker for turn in turns} == {"zoë"}


def test_an_empty_file_is_a_silent_recording_of_its_name(saved):
    assert read_rttm(saved("")) == {"my_talk": []}


def test_uem_spans_are_grouped_by_recording(saved):
    assert read_uem(saved("a 1 0 5\nb 1 1 2\na 1 7 9.5\n")) == {"a": [(0, 5), (7, 9.5)], "b": [(1, 2)]}


@pytest.mark.parametrize("line", ["a 1 5 2", "a 1 5", "a 1 0 end"])
def test_a_faulty_uem_line_is_named(line, saved):
    with pytest.raises(StreamdiarError, match="line 1"):
        read_uem(saved(line))


def test_names_with_white_space_stay_one_field():
    line = rttm_line("my talk\n2", Turn(1, 2.5, "Ann Lee", 0.9))
    assert line == "SPEAKER my_talk_2 1 1.000 1.500 <NA> <NA> Ann_Lee 0.90 <NA>\n"


def test_pieces_that_touch_are_written_as_one_turn_when_it_ends():
    file = io.BytesIO()
    writer = RttmWriter(file, "talk")
    for second in range(2):
        writer.write(Update((Turn(second, second + 1, "a"),), (), second + 1))
    writer.write(Update((), (), 3))
    assert file.getvalue().decode() == rttm_line("talk", Turn(0, 2, "a"))


def test_a_long_turn_reaches_the_file_while_it_lasts():
    file = io.BytesIO()
    writer = RttmWriter(file, "talk")
    for second in range(30):
        writer.write(Update((Turn(second, second + 1, "a"),), (), second + 1))
        written = sum(float(line.split()[4]) for line in file.getvalue().splitlines())
        assert second + 1 - written < LONGEST_HELD_SECONDS <= 5
