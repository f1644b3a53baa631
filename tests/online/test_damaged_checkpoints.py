"""Seeded damage behind a right checksum. A checkpoint is refused in one line, or its stream takes every call."""

import json
import lzma
import random
import zlib

import msgspec
import numpy as np
import pytest
from helpers import RATE, ROOT, cut
from test_fuzz import check_each, damaged_structures

from streamdiar import Diarizer, StreamdiarError
from streamdiar.online import checkpoint, format1
from streamdiar.online.schema import Array

TRIES = 150
VALUES = [None, True, 0, 1, 2, -1, 300, 60_000, 10**12, 0.0, 1e-30, 1e9, 1e30, "", "speaker2", "a\nb", [], {}]


def goes_on(data, demo):
    with np.errstate(all="ignore"):
        stream = Diarizer.restore(data)
        try:
            stream.fall_back(False)
            updates = [stream.push(cut(demo[0], 13, 15)), stream.flush()]
            stream.skip(1)
            assert all(vector.ndim == 1 for vector in stream.embeddings.values())
            stream.save()
            updates.append(stream.finish())
        except StreamdiarError as error:
            if not stream.finished and not stream.replaying:
                raise AssertionError("it was taken, and failed in mid-stream") from error
            return
    assert all(turn.start < turn.end and 0 <= turn.confidence <= 1 for update in updates for turn in update.final)


@pytest.fixture(scope="module", params=["full engine", "fallback"])
def state(request, demo):
    """With two speakers, a named voice and a renamed label, and settings that make it quick to restore."""
    stream = Diarizer(activity="energy", look_back=1, voices={"Ana": (cut(demo[0], 31.8, 36.8), RATE)})
    stream.push(cut(demo[0], 3, 11))
    stream.rename("speaker2", "Bo")
    stream.fall_back(request.param == "fallback")
    stream.push(cut(demo[0], 11, 13))
    stream.skip(2)
    return stream.save()[checkpoint.PREFIX.size :]


def is_array(node):
    return isinstance(node, list) and len(node) == 3 and isinstance(node[2], bytes)


def damage(node, rng):
    """One value, found by a random walk, so that a long list is no likelier than its neighbours."""
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if is_array(node[key]) and rng.random() < 0.8:
        values = Array(*node[key]).read()
        changed = rng.choice([values * 0, values * -1, values * 1e12, np.flip(values)])
        node[key] = msgspec.structs.astuple(Array.of(np.asarray(changed).astype(values.dtype)))
    elif node[key] and isinstance(node[key], dict | list) and rng.random() < 0.9:
        damage(node[key], rng)
    else:
        node[key] = rng.choice(VALUES)


def test_format_2_with_a_wrong_value_or_array(state, demo):
    def use(seed):
        changed = msgspec.msgpack.decode(state)
        with np.errstate(all="ignore"):
            damage(changed, random.Random(seed))
        body = msgspec.msgpack.encode(changed)
        goes_on(checkpoint.PREFIX.pack(checkpoint.MAGIC, 2, zlib.crc32(body)) + body, demo)

    check_each(range(TRIES), use)


@pytest.mark.parametrize("name", ["energy", "fallback"])
def test_format_1_with_a_wrong_value(name, demo):
    good = lzma.decompress((ROOT / "tests" / "data" / f"format-1-{name}.checkpoint.xz").read_bytes())
    end = format1.PREFIX.size + format1.PREFIX.unpack_from(good)[2]

    def use(header):
        text = json.dumps(header).encode()
        body = text + good[end:]
        goes_on(format1.PREFIX.pack(checkpoint.MAGIC, 1, len(text), zlib.crc32(body)) + body, demo)

    check_each(damaged_structures(json.loads(good[format1.PREFIX.size : end]), TRIES), use)
