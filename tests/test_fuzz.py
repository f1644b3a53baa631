"""Seeded damage to good input. Each parser gives a result that can be used, or one line that names the cause."""

import copy
import json
import math
import random
import re
import zlib

import numpy as np
import pytest
from caps import capped
from helpers import RATE, ROOT

from streamdiar import Diarization, Diarizer, StreamdiarError, Turn
from streamdiar.online.checkpoint import MAGIC
from streamdiar.online.format1 import PREFIX
from streamdiar.results.rttm import read_rttm, read_uem
from streamdiar.results.scoring import score

RESULT = Diarization((Turn(0, 2, "Ana"), Turn(1.5, 4, "<Bo>")), 4)
PIECES = [
    *("", " ", "\n", "\n\n", "\r", "\t", "\0", "\ufeff", "\u2028", "é", "٣", "²", "-", ".", ",", ":", "<", ">", "&"),
    *("=", "%", "%ff", '"', "[", "{", "\\", "-->", "<v ", "NOTE", "WEBVTT", "0", "-1", "1e9", "1e999", "nan", "inf"),
    "9" * 400,
    "9" * 5000,
]
VALUES = [None, True, 0, -1, 1e9, 10**400, math.nan, math.inf, "", "x", "\ud800", [], [None], [[]], [1, 2], {}, [{}]]

RTTM = "".join(f"SPEAKER talk 1 {n}.50 1.25 <NA> <NA> s{n % 2} 0.9 <NA>\n" for n in range(3))
UEM = "talk 1 0.0 2.5\n; a comment\ntalk 1 3 9\n"


def damaged_texts(text, count=500):
    rng = random.Random(0)
    for _ in range(count):
        parts = re.findall(r"\w+|\W", text)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(parts))
            parts[at : at + rng.randint(0, 2)] = [rng.choice(rng.choice([PIECES, parts]))]
        yield "".join(parts)


def damaged_structures(data, count=400):
    def places(node):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    rng = random.Random(0)
    for _ in range(count):
        changed = json.loads(json.dumps(data))
        for node, key in rng.sample(list(places(changed)), rng.randint(1, 2)):
            node[key] = copy.deepcopy(rng.choice(VALUES))
            if isinstance(node, dict) and rng.random() < 0.2:
                del node[key]
        yield changed


def check_each(inputs, use):
    """Each under the caps. Both outcomes must occur, or the damage tests nothing."""
    outcomes = set()
    for given in inputs:
        try:
            with capped():
                use(given)
            outcomes.add("used")
        except StreamdiarError as error:
            assert len(str(error).splitlines()) == 1, given
            outcomes.add("refused")
        except BaseException as error:
            error.add_note(f"on {given!r:.600}")
            raise
    assert outcomes == {"used", "refused"}


def written(path, text):
    path.write_bytes(text.encode())
    return path


def test_damaged_rttm_is_refused_or_can_be_scored(tmp_path):
    def use(text):
        for turns in read_rttm(written(tmp_path / "a.rttm", text)).values():
            assert score(turns, turns).der == pytest.approx(0)

    check_each(damaged_texts(RTTM), use)


def test_damaged_uem_is_refused_or_can_be_scored_with(tmp_path):
    def use(text):
        for spans in read_uem(written(tmp_path / "a.uem", text)).values():
            assert 0 <= score(RESULT.turns, [], spans=spans).speech <= 4.5

    check_each(damaged_texts(UEM), use)


def test_a_checkpoint_with_damaged_arrays_is_refused_or_goes_on():
    """Of format 1. Each value of format 2 has its turn in test_checkpoint.py."""
    good, rng = (ROOT / "tests" / "data" / "format-1.checkpoint").read_bytes(), random.Random(0)
    text_size = PREFIX.unpack_from(good)[2]
    noise = np.random.default_rng(0).normal(0, 0.1, RATE // 2)

    def use(_):
        body = bytearray(good[PREFIX.size :])
        for _ in range(20):
            body[rng.randrange(text_size, len(body))] = rng.randrange(256)
        diarizer = Diarizer.restore(PREFIX.pack(MAGIC, 1, text_size, zlib.crc32(body)) + body)
        with np.errstate(all="ignore"):
            turns = diarizer.push(noise).final + diarizer.finish().final
        assert all(turn.start < turn.end and 0 <= turn.confidence <= 1 for turn in turns)

    check_each(range(100), use)
