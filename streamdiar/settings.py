"""Every choice that shapes a result, checked in one place."""

import math
import os
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from streamdiar.clock import FRAME_RATE, RESAMPLER_DELAY_FRAMES
from streamdiar.errors import StreamdiarError

LONGEST_STEP_FRAMES = 96
SEGMENT_GRAIN_FRAMES = 12  # whole frames of the speaker networks (4) and of the segmentation filters (3)


def _number(default: float | None, least: float, most: float, meaning: str, kind: type = float) -> Any:
    return field(default=default, metadata={"help": meaning, "type": kind, "range": (least, most)})


def _choice(default: str, *others: str, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning, "type": str, "choices": (default, *others)})


def _path(default: str | None, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning, "type": str})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Times are in seconds. Each field is also an option of `streamdiar stream`."""

    latency: float = _number(2.0, 0.14, 3600, "a label is final this many seconds after its audio")
    model: str | os.PathLike[str] = _path("builtin", "speaker model: builtin, campplus or the path of an ONNX file")
    activity: str = _choice("neural", "energy", meaning="voice activity detector")
    activity_model: str | os.PathLike[str] | None = _path(None, "a copy of segmentation-3.0 to use, not downloading it")
    speakers: int | None = _number(None, 1, math.inf, "how many people will speak, if that is known", int)
    max_speakers: int | None = _number(None, 1, math.inf, "never use more labels than this", int)
    context: str = _choice("refine", "enhance", "none", meaning="how a segment borrows from its neighbours")
    threads: int = _number(1, 1, 256, "threads for the networks", int)

    segment: float = _number(0.24, 0.12, 0.96, "length of a segment, a multiple of 0.12")
    look_back: float = _number(5.0, 1, 60, "final audio that stays in the window")
    look_ahead: float = _number(4.0, 0, 30, "most audio after a label that is waited for, if the latency allows")
    weights: str = _choice("poisson", "triangle", meaning="shape of the weights on neighbours")
    reach: int = _number(5, 0, 100, "neighbours on each side that enhance a segment (ΔM)", int)
    change_rate: float = _number(0.1, 0, 10, "speaker changes for each segment, in Poisson weights (λ)")
    iterations: int = _number(2, 1, 50, "VB iterations in each step", int)
    memory: int = _number(256, 16, 2048, "pieces of past speech that the speaker memory holds", int)
    new_speaker_seconds: float = _number(0.7, 0, 30, "least clean speech that can open a speaker")
    speech_threshold: float = _number(0.6, 0, 1, "probability above which a frame is speech")
    overlap_threshold: float = _number(0.4, 0, 1, "probability above which it is two people")
    pause: float = _number(0.2, 0, 2, "longest silence inside a turn")

    def __post_init__(self) -> None:
        for setting in fields(self):
            _check(setting, getattr(self, setting.name))
        grains = self.segment * FRAME_RATE / SEGMENT_GRAIN_FRAMES
        if not math.isclose(grains, round(grains)):
            raise StreamdiarError(f"segment must be a multiple of 0.12 s, not {self.segment}")
        if self._waiting_frames < self.segment_frames:
            least = (self.segment_frames + RESAMPLER_DELAY_FRAMES) / FRAME_RATE
            raise StreamdiarError(f"latency must be at least {least} s with segments of {self.segment} s")
        if self.speakers and self.max_speakers and self.speakers > self.max_speakers:
            raise StreamdiarError(f"speakers ({self.speakers}) cannot exceed max_speakers ({self.max_speakers})")
        if self.activity_model is not None and self.activity != "neural":
            raise StreamdiarError("activity_model is for the neural detector, but activity is energy")

    @property
    def most_speakers(self) -> int | None:
        return self.speakers or self.max_speakers

    @property
    def segment_frames(self) -> int:
        return round(self.segment * FRAME_RATE)

    @property
    def step_frames(self) -> int:
        """How often the engine runs. The step takes up to half of the latency, and the look-ahead the rest."""
        return max(1, min(self._waiting_frames // 2, LONGEST_STEP_FRAMES) // self.segment_frames) * self.segment_frames

    @property
    def ahead_frames(self) -> int:
        """The frames at the end of the window that a step leaves pending."""
        return min(self._waiting_frames - self.step_frames, round(self.look_ahead * FRAME_RATE))

    @property
    def window_frames(self) -> int:
        frames = self.look_back * FRAME_RATE + self.step_frames + self.ahead_frames
        return math.ceil(frames / self.segment_frames) * self.segment_frames

    @property
    def _waiting_frames(self) -> int:
        return math.floor(round(self.latency * FRAME_RATE, 6)) - RESAMPLER_DELAY_FRAMES


def _check(setting: Field[Any], value: Any) -> None:
    rules = setting.metadata
    if value is None and setting.default is None:
        return
    if "range" in rules:
        least, most = rules["range"]
        kind, noun = (Integral, "a whole number") if rules["type"] is int else (Real, "a number")
        valid = isinstance(value, kind) and not isinstance(value, bool) and least <= value <= most
        expected = f"{noun} from {least} " + ("up" if most == math.inf else f"to {most}")
    elif "choices" in rules:
        valid, expected = value in rules["choices"], "one of " + ", ".join(rules["choices"])
    else:
        valid, expected = isinstance(value, str | os.PathLike), "a name or a path"
    if not valid:
        raise StreamdiarError(f"{setting.name} must be {expected}, not {value!r}")
