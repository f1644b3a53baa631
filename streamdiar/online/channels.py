"""A stream whose channels are diarized separately."""

from collections.abc import Iterator, Sequence
from copy import replace
from itertools import zip_longest
from typing import Protocol

import numpy as np

from streamdiar.turns import Alias, Update, merge_channels, on_channel


class Engine(Protocol):
    """What labels a stream, on this machine or another."""

    def push(self, samples: np.ndarray, /) -> Update: ...

    def last_updates(self) -> Iterator[Update]:
        """Ends the stream. A server's labels trail its audio, so many may be still to come."""


class SeparateChannels:
    """An engine for each channel, whose updates are given as one."""

    def __init__(self, engines: Sequence[Engine]) -> None:
        self._engines = engines
        self._latest = [Update((), (), 0.0)] * len(engines)

    def push(self, samples: np.ndarray) -> Update:
        self._latest = [engine.push(samples[:, [channel]]) for channel, engine in enumerate(self._engines)]
        return _merged(self._latest)

    def last_updates(self) -> Iterator[Update]:
        for updates in zip_longest(*(engine.last_updates() for engine in self._engines)):
            self._latest = [new or _no_news(old) for new, old in zip(updates, self._latest, strict=True)]
            yield _merged(self._latest)


def _no_news(last: Update) -> Update:
    return Update((), last.pending, last.final_until, fallback=last.fallback, speaking=last.speaking)


def _merged(updates: list[Update]) -> Update:
    events = (
        replace(event, speaker=on_channel(event.speaker, channel))
        for channel, update in enumerate(updates)
        for event in update.events
    )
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
        events=tuple(sorted(events, key=lambda event: (event.time, event.kind == "start"))),
        speaking=tuple(on_channel(who, channel) for channel, update in enumerate(updates) for who in update.speaking),
    )
