from types import SimpleNamespace

from streamdiar import Turn, Update
from streamdiar.online.channels import SeparateChannels


def engine_ending_with(*steps):
    updates = [Update((Turn(start, end, "speaker1"),), (), end) for start, end in steps]
    return SimpleNamespace(last_updates=lambda: iter(updates))


def test_channels_that_trail_by_different_amounts_give_each_last_turn_once():
    engine = SeparateChannels([engine_ending_with((2, 3)), engine_ending_with((0, 1), (1, 2), (2, 3))])
    assert [([(t.speaker, t.start) for t in update.final], update.final_until) for update in engine.last_updates()] == [
        ([("channel2-speaker1", 0), ("channel1-speaker1", 2)], 1),
        ([("channel2-speaker1", 1)], 2),
        ([("channel2-speaker1", 2)], 3),
    ]
