"""What a voice agent does with a stream: bytes, names from code, events, gaps and flushes."""

from copy import replace
from itertools import compress
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import RATE, cut, final_pieces, labels, main_label

from streamdiar import Alias, Diarizer, Event, StreamdiarError, join_turns
from streamdiar.inference.labelled import Labelled
from streamdiar.online import checkpoint
from streamdiar.online.names import Names

GAP = 600
FRAME_BYTES = 2 * RATE // 50


def pcm(samples):
    return (samples * (2**15 - 1)).astype("<i2").tobytes()


@pytest.fixture(scope="module")
def call(demo):
    """Ana is enrolled, the second voice gives its name, and the third speaks after the microphone was muted."""
    stream, updates = Diarizer(RATE, encoding="s16le"), []

    def hear(start, end):
        data = bytearray(pcm(cut(demo[0], start, end)))
        updates.extend(stream.push(data[at : at + FRAME_BYTES]) for at in range(0, len(data), FRAME_BYTES))
        return updates[-1]

    stream.enroll("Ana", cut(demo[0], 31.8, 36.8), RATE)
    hear(0, 6.2)
    updates.append(flushed := stream.flush())
    talking = hear(6.2, 11)
    stream.rename("speaker2", "Bo")
    renamed = hear(11, 11.02)
    hear(11.02, 12.3)
    stream.skip(GAP)
    after_gap = hear(12.3, 12.32)
    hear(12.32, 31.5)
    updates.append(stream.finish())
    return SimpleNamespace(**locals())


def test_an_agent_hears_names_at_the_right_times(call):
    turns = join_turns(final_pieces(call.updates))
    lines = (3, 6), (7, 9), (11, 12), *((GAP + start, GAP + end) for start, end in ((14, 17), (18.5, 20), (26, 31)))
    assert [main_label(turns, *line) for line in lines] == ["Ana", "speaker2", "Bo", "speaker3", "Ana", "Bo"]
    assert call.stream.seconds == call.updates[-1].final_until == GAP + 31.5
    assert not [turn for turn in turns if turn.end > 12.3 and turn.start < GAP + 12.3]


def test_a_flush_ends_the_turn_without_waiting_for_the_latency(call):
    assert (call.flushed.final_until, call.flushed.pending, call.flushed.speaking) == (6.2, (), ())
    assert call.flushed.events[-1] == Event("stop", "Ana", pytest.approx(6, abs=0.15))


def test_the_update_after_a_rename_announces_it(call):
    assert call.talking.speaking == ("speaker2",)
    assert (call.renamed.aliases, call.renamed.speaking) == ((Alias("speaker2", "Bo"),), ("Bo",))
    assert labels(call.renamed.pending) == {"Bo"}


def test_what_was_pending_at_a_gap_comes_with_the_next_update(call):
    assert call.after_gap.events[-1] == Event("stop", "Bo", pytest.approx(12.18, abs=0.15))
    assert call.after_gap.final_until == GAP + 12.3


def test_each_speaker_has_a_unit_vector(call):
    vectors = call.stream.embeddings
    assert sorted(vectors) == ["Ana", "Bo", "speaker3"]
    assert np.linalg.norm(list(vectors.values()), axis=1) == pytest.approx(1, abs=1e-3)


@pytest.fixture(scope="module")
def two_people(demo):
    stream = Diarizer(keep_clips=True)
    stream.push(cut(demo[0], 0, 12.3))
    stream.flush()
    return stream


def test_a_name_that_is_taken_merges_two_labels_and_both_survive_a_checkpoint(two_people, demo):
    stream = two_people.fork()
    stream.rename("speaker1", "Ana")
    stream.rename("speaker2", "Ana")
    stream.enroll("Cy", pcm(cut(demo[0], 20.5, 25.2)), RATE)
    stream = Diarizer.restore(stream.save())
    updates = [stream.push(cut(demo[0], 12.3, 18)), stream.push(cut(demo[0], 25.3, 37)), stream.finish()]
    assert updates[0].aliases[:2] == (Alias("speaker1", "Ana"), Alias("speaker2", "Ana"))
    lines = (15, 17.5), (19, 24), (25, 29)
    assert [main_label(final_pieces(updates), *line) for line in lines] == ["Cy", "Ana", "Ana"]


def test_a_clip_from_one_call_names_its_speaker_in_the_next(two_people, demo):
    stream = Diarizer(voices={"Bo": two_people.clip("speaker2")})
    turns = stream.push(cut(demo[0], 25.3, 37)).final + stream.finish().final
    assert [main_label(turns, *line) for line in ((2, 6), (7, 11))] == ["Bo", "speaker2"]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda stream: stream.rename("speaker9", "Ana"), "no speaker 'speaker9'; it has speaker1, speaker2"),
        (lambda stream: stream.rename("speaker1", "two\nlines"), "one line"),
        (lambda stream: stream.enroll("Ana", np.zeros(3 * RATE), RATE), "0.0 s of clear speech"),
        (lambda stream: stream.enroll("speaker1", np.zeros(RATE), RATE), "has no name"),
        (lambda stream: stream.skip(-1), "skip takes from 0"),
        (lambda stream: stream.skip(float("nan")), "skip takes from 0"),
    ],
)
def test_a_refused_call_names_its_cause_and_changes_nothing(two_people, mistake, cause):
    stream = two_people.fork()
    with pytest.raises(StreamdiarError, match=cause):
        mistake(stream)
    assert stream.save() == two_people.save()


def test_a_gap_of_a_year_takes_no_steps(two_people):
    stream = two_people.fork()
    stream.skip(365 * 86_400)
    assert (stream.steps, stream.flush().final_until) == (two_people.steps, 365 * 86_400 + 12.3)


@pytest.fixture(scope="module")
def split_in_two(demo):
    """A checkpoint in which the smaller half of the first voice's speech has gone out under a label of its own."""
    stream = Diarizer()
    stream.push(np.concatenate([cut(demo[0], 0, 6.3), cut(demo[0], 31.5, 37), cut(demo[0], 6.3, 12.3)]))
    stream.push(np.zeros(8 * RATE))
    state = checkpoint.unpack(stream.save())
    first = [piece for piece in state.tracker.memory.pieces if piece.label == 0]
    seconds = np.cumsum([piece.seconds for piece in first])
    for piece in compress(first, seconds < seconds[-1] / 2):
        piece.label = 2
    state.tracker.labels = state.names.count = 3
    return checkpoint.pack(state)


def test_two_labels_that_prove_to_be_one_person_get_an_alias_in_mid_stream(split_in_two, demo):
    stream = Diarizer.restore(split_in_two)
    update = stream.push(np.concatenate([cut(demo[0], 18.1, 20.3), np.zeros(22 * RATE)]))
    assert update.aliases == (Alias("speaker3", "speaker1"),) and labels(update.final) == {"speaker1"}
    assert stream.finish().aliases == ()


def test_an_alias_is_not_lost_when_a_stream_ends_in_silence(split_in_two):
    assert Diarizer.restore(split_in_two).finish().aliases == (Alias("speaker3", "speaker1"),)


def test_a_label_whose_name_was_withdrawn_is_a_number_again_and_can_be_merged_or_renamed():
    everywhere = np.ones((2, 1), bool)
    step = Labelled(10, 10, np.array([[0], [1]]), everywhere, ~everywhere, np.arange(2), np.ones(2))
    names = Names()
    assert names.update(replace(step, recognised={1: "Ana"}), is_last=False) == [] and names(1) == "Ana"
    assert names.update(replace(step, recognised={}), is_last=False) == [] and names(1) == "speaker2"
    with pytest.raises(StreamdiarError, match="no speaker 'Ana'"):
        names.rename("Ana", "Bo")
    assert names.update(replace(step, merged={1: 0}), is_last=False) == [Alias("speaker2", "speaker1")]
    assert names.rename("speaker2", "Bo") == [Alias("speaker1", "Bo")]
