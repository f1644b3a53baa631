import numpy as np

from streamdiar.speakers.memory import Memory


def points(evidence):
    return evidence.moment / evidence.weight[:, None]


def remember(pieces, capacity):
    memory = Memory.empty(len(pieces[0][1]))
    for speaker, point in pieces:
        memory.add(1.0, np.array(point, np.float32), 1.0, speaker, speaker)
        memory.shrink_to(capacity, points)
    return memory


def test_a_full_memory_does_not_sort_one_voice_by_its_words():
    rng = np.random.default_rng(0)
    sentences = rng.standard_normal((6, 20))
    memory = remember([(0, sentences[said]) for said in rng.integers(6, size=2000)], 16)
    spread = memory.weight @ ((points(memory.evidence) - sentences.mean(0)) ** 2).sum(1) / memory.weight.sum()
    assert spread < 0.1 * sentences.var(0).sum()
    assert memory.seconds.sum() == 2000


def test_a_rare_speaker_outlasts_a_talkative_one_filling_the_memory():
    memory = remember([(1, [0.0])] + [(0, [0.0])] * 20, 4)
    assert memory.seconds[memory.speaker == 1].tolist() == [1]


def test_with_a_speaker_for_every_piece_the_longest_unheard_is_forgotten():
    assert remember([(speaker, [0.0]) for speaker in range(6)], 4).speaker.tolist() == [2, 3, 4, 5]


def test_a_full_memory_keeps_a_new_label_that_little_speech_has_gone_out_under():
    memory = Memory.empty(1)
    for label, seconds in [(0, 3.0)] * 4 + [(4, 0.2)] + [(0, 3.0)] * 20:
        memory.add(seconds, np.zeros(1, np.float32), seconds, 0, label)
        memory.shrink_to(4, points)
    assert len(memory) == 4 and memory.seconds[memory.label == 4].tolist() == [0.2]


def test_a_label_goes_before_a_speaker_is_forgotten():
    memory = Memory.empty(1)
    for speaker, label, seconds in (0, 0, 1.0), (1, 1, 1.0), (1, 2, 2.0):
        memory.add(seconds, np.zeros(1, np.float32), seconds, speaker, label)
    memory.shrink_to(2, points)
    assert (memory.label.tolist(), memory.seconds.tolist()) == ([0, 2], [1, 3])
