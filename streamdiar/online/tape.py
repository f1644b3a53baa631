"""The last seconds of audio, from which a stream's `Hearing` can be made again exactly.

Most of a hearing forgets: what its rings hold follows from recent audio. A little does not, such as when the activity
network last restarted and how it numbers its local speakers. That is the *carry*. A replay warms the rings up, sets the
carry as it was at that moment, and then hears a whole window just as the stream did.

So the front end keeps its state in dataclass fields, and to these rules:
- Numbers, arrays of fixed shape, and lists and dictionaries of them are carried, and so are votes. Keep them small.
- A ring that the detector reads depends only on the audio of one activity window.
- Of any other ring, and of a field with `metadata={"recomputed": True}`, only the last window and its context matter.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from streamdiar.audio.intake import Intake
from streamdiar.audio.ring import Ring
from streamdiar.clock import FRAME_RATE
from streamdiar.frontend import energy
from streamdiar.online.hearing import Hearing, Setup

LEAD_FRAMES = 16  # that filters, spectra and deltas read before a window
CARRY_FRAMES = 96  # between two copies of the carry

type Carry = dict[str, np.ndarray]


class Take(NamedTuple):
    """One step's audio."""

    block: np.ndarray
    for_bic: bool
    intake: Intake | None  # as it was before this step, if the source can send the audio from there again


@dataclass
class Tape:
    warm_up: int  # steps before the carry is set
    span: int  # and after
    interval: int
    takes: list[Take] = field(default_factory=list)
    carries: list[tuple[int, Carry]] = field(default_factory=lambda: [(0, {})])  # each with the takes before it

    @classmethod
    def start(cls, setup: Setup) -> Self:
        settings, timing = setup.settings, setup.settings.timing
        floor = energy.HISTORY_FRAMES + timing.step + LEAD_FRAMES
        warm_up = floor if settings.activity == "energy" else timing.activity_window + LEAD_FRAMES
        span = timing.window + setup.model.context_frames if setup.model else 0
        for_bic = floor + timing.ahead + settings.pause * FRAME_RATE + energy.SMOOTHING_FRAMES
        frames = max(warm_up, for_bic - span), span, CARRY_FRAMES
        before, after, interval = (math.ceil(count / timing.step) for count in frames)
        return cls(before, after, interval)

    def hear(self, take: Take, hearing: Hearing, setup: Setup) -> None:
        """Advance the hearing by a step, and keep what a replay of it would need."""
        if len(self.takes) >= max(self.warm_up, self.carries[-1][0] + self.interval):
            self.carries.append((len(self.takes), {path: np.array(value) for path, value, _, _ in _carried(hearing)}))
        hearing.advance(take.block, setup, for_bic=take.for_bic)
        # An intake of many channels is megabytes, and is needed only where the warm-up for a carry may begin.
        may_begin = (len(self.takes) + min(0, self.warm_up - self.carries[-1][0])) % self.interval == 0
        self.takes.append(take if may_begin else take._replace(intake=None))
        self.set_carry(hearing)
        if len(self.carries) > 1 and len(self.takes) - self.carries[1][0] >= self.span:
            forgotten = self.carries[1][0] - self.warm_up
            del self.takes[:forgotten]
            self.carries = [(before - forgotten, carry) for before, carry in self.carries[1:]]

    def set_carry(self, hearing: Hearing) -> None:
        """If a replay has come to that moment. What another release carried and this one lacks is passed over."""
        before, carry = self.carries[0]
        if before != len(self.takes):
            return
        for path, own, parent, key in _carried(hearing, every_ring=True):
            saved = carry.get(path)
            if saved is not None and (saved.shape, saved.dtype) == (np.shape(own), np.asarray(own).dtype):
                _put(parent, key, saved.copy() if isinstance(own, np.ndarray) else type(own)(saved))


def _carried(node: Any, path: str = "", *, every_ring: bool = False) -> Iterator[tuple[str, Any, Any, Any]]:
    """Each number or array with its path, its parent and its key there. Of a ring, its end; of votes, the rows too."""
    parts: Any = enumerate(node) if isinstance(node, list) else node.items() if isinstance(node, dict) else ()
    if isinstance(node, Ring):
        parts = [("end", node.end)]
        if every_ring or path.endswith("votes."):
            parts.append(("rows", node.last(len(node.rows))))
    elif is_dataclass(node):
        parts = ((own.name, getattr(node, own.name)) for own in fields(node) if not own.metadata.get("recomputed"))
    for key, value in list(parts):
        if isinstance(value, np.ndarray | np.generic | int | float):
            yield f"{path}{key}", value, node, key
        else:
            yield from _carried(value, f"{path}{key}.", every_ring=every_ring)


def _put(parent: Any, key: Any, value: Any) -> None:
    if isinstance(parent, list | dict):
        parent[key] = value
    elif not isinstance(parent, Ring):
        setattr(parent, key, value)
    elif key == "end":
        rows, parent.end = parent.last(len(parent.rows)), value
        parent.rewrite_last(rows)
    else:
        parent.rewrite_last(value)
