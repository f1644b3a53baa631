import json
from copy import replace

import numpy as np
import pytest

from streamdiar import Diarization, StreamdiarError, Turn

TURNS = Turn(0, 3, "a"), Turn(2, 4, "b", 0.5), Turn(4, 5, "c"), Turn(5, 6, "c")
RESULT = Diarization(TURNS, 8, "talk", embeddings=dict(zip("abc", np.eye(3), strict=True)))


def test_a_silent_recording_keeps_its_title_in_the_report_of_its_transcript():
    silent = Diarization((), 5, "quiet morning")
    assert silent
    assert b"quiet morning" in silent.label([]).render("html")


def test_the_model_is_named_in_json_and_in_no_table():
    result = replace(RESULT, model="campplus")
    assert json.loads(result.render("json"))["model"] == "campplus"
    assert [result.render(form) for form in ("rttm", "csv")] == [RESULT.render(form) for form in ("rttm", "csv")]


def test_two_labels_with_one_name_become_one_speaker_and_other_turns_stay():
    renamed = RESULT.rename({"a": "Ana", "b": "Ana"})
    assert isinstance(renamed, Diarization)
    assert renamed.turns == (Turn(0, 4, "Ana", 0.75), *TURNS[2:])
    assert renamed.embeddings["Ana"] == pytest.approx(np.array([3, 2, 0]) / 13**0.5)
    assert renamed.embeddings.keys() == {"Ana", "c"}


def test_two_labels_can_be_swapped():
    swapped = RESULT.rename({"a": "b", "b": "a"})
    assert [turn.speaker for turn in swapped] == ["b", "a", "c", "c"]
    assert list(swapped.embeddings["b"]) == [1, 0, 0]


@pytest.mark.parametrize(("names", "cause"), [({"d": "Di"}, "there are a, b, c"), ({"a": " "}, "must be one line")])
def test_a_renaming_that_must_be_a_mistake_is_refused(names, cause):
    with pytest.raises(StreamdiarError, match=cause):
        RESULT.rename(names)


def test_in_an_exclusive_result_whoever_began_last_has_the_floor():
    turns = (
        Turn(0, 10, "a", 0.5),
        Turn(0, 1, "d"),
        Turn(2, 6, "b"),
        Turn(3, 4, "c"),
        Turn(9, 12, "b"),
        Turn(13, 14, "a"),
    )
    pieces = Diarization(turns, 15).exclusive()
    assert [(turn.start, turn.end) for turn in pieces] == [
        (0, 1),
        (1, 2),
        (2, 3),
        (3, 4),
        (4, 6),
        (6, 9),
        (9, 12),
        (13, 14),
    ]
    assert "".join(turn.speaker for turn in pieces) == "dabcbaba"
    assert pieces.turns[5].confidence == 0.5
