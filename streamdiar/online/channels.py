"""A stream whose channels are diarized separately."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from streamdiar.turns import Alias, Update, merge_channels, on_channel


class Engine(Protocol):
    """What labels a stream: a `Diarizer`, or something that stands in for one."""

    def push(self, samples: np.ndarray, /) -> Update: ...

    def finish(self) -> Update: ...


class SeparateChannels:
    """An engine for each channel, whose updates are given as one."""

    def __init__(self, engines: Sequence[Engine]) -> None:
        self._engines = engines

    def push(self, samples: np.ndarray) -> Update:
        return _merged([engine.push(samples[:, [channel]]) for channel, engine in enumerate(self._engines)])

    def finish(self) -> Update:
        return _merged([engine.finish() for engine in self._engines])


def _merged(updates: list[Update]) -> Update:
    return Update(
        final=merge_channels(update.final for update in updates),
        pending=merge_channels(update.pending for update in updates),
        final_until=min(update.final_until for update in updates),
        aliases=tuple(
            Alias(on_channel(alias.speaker, channel), on_channel(alias.same_as, channel))
            for channel, update in enumerate(updates)
            for alias in update.aliases
        ),
        changes=tuple(sorted(time for update in updates for time in update.changes)),
        fallback=any(update.fallback for update in updates),
    )
