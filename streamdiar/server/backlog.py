"""Audio that has arrived and waits for a worker, and the client's calls at their places in it."""

from collections import deque

from streamdiar.server import limits
from streamdiar.server.messages import Call, Enroll
from streamdiar.server.options import Format


class Backlog:
    def __init__(self, form: Format) -> None:
        self._frame_bytes = form.frame_bytes
        self._audio = bytearray()
        self._taken = 0
        self._arrivals: deque[tuple[int, float]] = deque()  # the stream's length after a frame, and its time
        self._calls: deque[tuple[int, Call]] = deque()  # each after so many bytes of the stream
        self._most = min(limits.WAITING_BYTES, limits.WAITING_SECONDS * form.bytes_a_second)

    def __len__(self) -> int:
        return len(self._audio)

    @property
    def has_call(self) -> bool:
        return bool(self._calls)

    @property
    def is_full(self) -> bool:
        holds_clip = self.has_call and isinstance(self._calls[-1][1], Enroll)  # nothing follows one, so it is the last
        return holds_clip or len(self._calls) >= limits.WAITING_CALLS or len(self) >= self._most

    def add(self, audio: bytes, now: float) -> None:
        self._audio += audio
        if len(self._arrivals) >= limits.WAITING_FRAMES:
            self._arrivals.pop()
        self._arrivals.append((self._taken + len(self), now))

    def add_call(self, call: Call) -> None:
        """A sample that it cuts comes after it."""
        self._calls.append((self._taken + len(self) - len(self) % self._frame_bytes, call))

    def arrival(self, count: int) -> float:
        """When the first `count` bytes had all come. Lag runs from then, so a burst that is served at once has none."""
        return next(time for end, time in self._arrivals if end >= self._taken + count)

    def take(self, most: int) -> tuple[bytes, Call | None]:
        """Whole samples, as far as the next call, and that call if they reach it."""
        count, call = min(most, len(self)), None
        if self._calls and self._calls[0][0] <= self._taken + count:
            place, call = self._calls.popleft()
            count = place - self._taken
        audio = bytes(self._audio[: count - count % self._frame_bytes])
        del self._audio[: len(audio)]
        self._taken += len(audio)
        while self._arrivals and self._arrivals[0][0] <= self._taken:
            self._arrivals.popleft()
        return audio, call
