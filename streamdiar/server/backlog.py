"""Audio that has arrived and waits for a worker."""

from collections import deque

from streamdiar.server import limits


class Backlog:
    def __init__(self, bytes_a_second: int) -> None:
        self._audio = bytearray()
        self._taken = 0
        self._arrivals: deque[tuple[int, float]] = deque()  # the stream's length after a frame, and its time
        self._most = min(limits.WAITING_BYTES, limits.WAITING_SECONDS * bytes_a_second)

    def __len__(self) -> int:
        return len(self._audio)

    @property
    def is_full(self) -> bool:
        return len(self) >= self._most

    def add(self, audio: bytes, now: float) -> None:
        self._audio += audio
        if len(self._arrivals) >= limits.WAITING_FRAMES:
            self._arrivals.pop()
        self._arrivals.append((self._taken + len(self), now))

    def arrival(self, count: int) -> float:
        """When the first `count` bytes had all come. Lag runs from then, so a burst that is served at once has none."""
        return next(time for end, time in self._arrivals if end >= self._taken + count)

    def take(self, count: int) -> bytes:
        audio = bytes(self._audio[:count])
        del self._audio[:count]
        self._taken += len(audio)
        while self._arrivals and self._arrivals[0][0] <= self._taken:
            self._arrivals.popleft()
        return audio
