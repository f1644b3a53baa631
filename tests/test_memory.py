import numpy as np

from streamdiar.online.memory import Memory


def points(evidence):
    return evidence.moment / evidence.weight[:, None]


def remember(pieces, capacity):
    memory = Memory.empty(len(pieces[0][1]))
    for speaker, point in pieces:
        memory.add(1.0, np.array(point, np.float32), 1.0, speaker, speaker, None)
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
