"""A ring buffer addressed by position in the stream."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike


@dataclass
class Ring:
    """The latest rows of an endless array. Rows before the stream's start read as zeros."""

    rows: np.ndarray
    end: int = 0

    @classmethod
    def of_shape(cls, capacity: int, *row_shape: int, dtype: DTypeLike = np.float32) -> Self:
        return cls(np.zeros((capacity, *row_shape), dtype))

    def append(self, rows: np.ndarray) -> None:
        self.end += len(rows)
        self.rewrite_last(rows)

    def extend(self, count: int) -> None:
        """Append rows of zeros."""
        self.end += count
        for part in self._last_parts(count):
            part[:] = 0

    def rewrite_last(self, rows: np.ndarray) -> None:
        older, newer = self._last_parts(len(rows))
        older[:] = rows[: len(older)]
        newer[:] = rows[len(older) :]

    def last(self, count: int) -> np.ndarray:
        """A copy of the newest `count` rows, oldest first."""
        return np.concatenate(self._last_parts(count))

    def _last_parts(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        capacity = len(self.rows)
        if count > capacity:
            raise IndexError(f"a ring of {capacity} rows cannot hold {count}")
        start = (self.end - count) % capacity
        return self.rows[start : start + count], self.rows[: max(0, start + count - capacity)]
