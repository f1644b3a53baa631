"""Plain data to JSON and raw arrays, and back. Reading trusts nothing: types come from the code, never the input."""

import math
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

DTYPES = ("|b1", "<i4", "<i8", "<f4", "<f8")
MOST_ITEMS = 1 << 15  # in a list or dictionary
MOST_ROWS = 1 << 16  # on an axis that is empty in a new stream
LONGEST_TEXT = 1000
LARGEST_INTEGER = 1 << 50
LARGEST_FLOAT = 1e35

type Omitted = dict[type, tuple[str, ...]]  # fields that are not written, and keep their fresh values
type Check = Callable[[object], None]  # is shown each dataclass that is read

_hints = cache(get_type_hints)


class Mismatch(ValueError):
    """The input is not what the code could have written."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Mismatch(problem)


def layout(value: Any) -> str:
    """The names of a dataclass's fields, and of theirs."""
    if not is_dataclass(value):
        return ""
    return "".join(f"{field.name}({layout(getattr(value, field.name))})" for field in fields(value))


def flatten(value: Any, arrays: list[bytes], omitted: Omitted) -> Any:
    """The JSON form of `value`. The contents of its arrays are added to `arrays`."""
    if is_dataclass(value):
        return {name: flatten(getattr(value, name), arrays, omitted) for name in _written(type(value), omitted)}
    if isinstance(value, np.ndarray):
        dtype = value.dtype.newbyteorder("<")
        arrays.append(value.astype(dtype, copy=False).tobytes())
        return {"dtype": dtype.str, "shape": value.shape}
    if isinstance(value, dict | list | tuple):
        return [flatten(item, arrays, omitted) for item in (value.items() if isinstance(value, dict) else value)]
    return value.item() if isinstance(value, np.generic) else value


class Reader:
    """Undoes `flatten`, guided by annotations and by a `fresh` value of the same kind, where there is one."""

    def __init__(self, arrays: memoryview, omitted: Omitted, check: Check) -> None:
        self.unread, self._omitted, self._check = arrays, omitted, check

    def read(self, given: Any, kind: Any, fresh: Any, place: str) -> Any:
        if kind is Any or is_dataclass(fresh) or isinstance(fresh, np.ndarray):
            kind = type(fresh)
        origin, parts = get_origin(kind), get_args(kind)
        if origin in (UnionType, Union):
            if given is None and NoneType in parts:
                return None
            return self.read(given, next(part for part in parts if part is not NoneType), fresh, place)
        if is_dataclass(kind):
            return self._dataclass(given, kind, fresh, place)
        if kind is np.ndarray:
            return self._array(given, fresh, place)
        if origin is None:
            return _scalar(given, kind, place)
        require(isinstance(given, list) and len(given) <= MOST_ITEMS, f"{place} is no list, or too long")
        if origin is dict:
            return dict(self.read(pair, tuple[*parts], None, place) for pair in given)  # type: ignore[valid-type]
        kinds = parts[:1] * len(given) if origin is list or parts[-1] is ... else parts
        require(len(given) == len(kinds), f"{place} has the wrong length")
        return origin(self.read(item, part, None, place) for item, part in zip(given, kinds, strict=True))

    def _dataclass(self, given: Any, kind: Any, fresh: Any, place: str) -> Any:
        names = _written(kind, self._omitted)
        require(isinstance(given, dict) and given.keys() == set(names), f"{place} has the wrong fields")
        values = {name: getattr(fresh, name) for name in self._omitted.get(kind, ())}
        for name in names:
            values[name] = self.read(given[name], _hints(kind)[name], getattr(fresh, name, None), f"{place}.{name}")
        value = kind(**values)
        try:
            self._check(value)
        except Mismatch as error:
            raise Mismatch(f"{place} {error}") from error
        return value

    def _array(self, given: Any, fresh: np.ndarray | None, place: str) -> np.ndarray:
        require(isinstance(given, dict) and given.get("dtype") in DTYPES, f"{place} is no array")
        dtype, shape = np.dtype(given["dtype"]), self.read(given.get("shape"), list[int], None, place)
        if fresh is not None:
            require(dtype.name == fresh.dtype.name, f"{place} has the wrong dtype")
            require(len(shape) == fresh.ndim, f"{place} has the wrong shape")
            for size, usual in zip(shape, fresh.shape, strict=True):
                require(size == usual if usual else size <= MOST_ROWS, f"{place} has the wrong shape")
        require(len(shape) <= 4 and all(0 <= size < 1 << 24 for size in shape), f"{place} has the wrong shape")
        size = math.prod(shape) * dtype.itemsize
        require(size <= len(self.unread), f"{place} is cut short")
        array = np.frombuffer(self.unread[:size], dtype).reshape(shape).astype(dtype.name)
        self.unread = self.unread[size:]
        largest = LARGEST_FLOAT if dtype.kind == "f" else LARGEST_INTEGER
        require(-largest <= array.min(initial=0) and array.max(initial=0) <= largest, f"{place} is out of range")
        return array


def _written(kind: Any, omitted: Omitted) -> list[str]:
    return [field.name for field in fields(kind) if field.name not in omitted.get(kind, ())]


def _scalar(given: Any, kind: type, place: str) -> Any:
    require(type(given) is kind or (kind, type(given)) == (float, int), f"{place} is no {kind.__name__}")
    if kind is str:
        require(len(given) <= LONGEST_TEXT, f"{place} is too long")
    elif kind in (int, float):
        require(abs(given) <= (LARGEST_INTEGER if kind is int else LARGEST_FLOAT), f"{place} is out of range")
    return given
