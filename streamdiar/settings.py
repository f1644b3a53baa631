"""Every choice that shapes a result, checked in one place."""

import math
import os
from collections.abc import Mapping
from copy import replace
from dataclasses import Field, InitVar, dataclass, field, fields
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Any, Literal

from streamdiar.clock import FRAME_RATE, RESAMPLER_DELAY_FRAMES, Timing
from streamdiar.errors import StreamdiarError

type Mode = Literal["live", "offline"]

LONGEST_STEP_FRAMES = 96
LIVE_ACTIVITY_FRAMES = 480
# Between whole windows of the activity network. Short steps have little look-ahead, and need one sooner.
PERIOD_FRAMES, SHORT_STEP_FRAMES, SHORT_PERIOD_STEPS = 384, 36, 4
# A segment is whole frames of the segmentation filters (3), and of the speaker networks (4) or of i-vectors (2).
NETWORK_GRAIN_FRAMES, IVECTOR_GRAIN_FRAMES = 12, 6
# By order of deltas, which add many more parameters than they add evidence.
USUAL_PENALTIES = (0.9, 2.3), (0.65, 1.0), (0.45, 0.6)
LPCC_PENALTY_SHARE = 0.83
LIVE_METHODS = ("vbhmm", "bic")
VBHMM, BIC, DISTANCE = ("vbhmm",), ("bic",), ("distance",)
PYANNOTE_ARGUMENTS = {
    "num_speakers": "write speakers=N",
    "hook": "give diarize a function as progress=",
    "return_embeddings": "every result has .embeddings",
}


def _setting(default: Any, meaning: str, kind: type, **rules: Any) -> Any:
    """`mode` and `methods` say where a setting has any effect. `usual` describes a default that depends on others."""
    return field(default=default, metadata={"help": meaning, "type": kind, **rules})


def _number(default: float | None, least: float, most: float, meaning: str, kind: type = float, **rules: Any) -> Any:
    return _setting(default, meaning, kind, range=(least, most), **rules)


def _choice(default: str | None, choices: str, meaning: str, **rules: Any) -> Any:
    return _setting(default, meaning, str, choices=tuple(choices.split()), **rules)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Times are in seconds. Each field is also an option of `streamdiar stream` or `streamdiar diarize`."""

    latency: float = _number(
        None, 0.14, 3600, "a label is final this many seconds after its audio", mode="live", usual="2, or 0.5 with bic"
    )
    speakers: int | None = _number(None, 1, math.inf, "how many people speak, if that is known", int)
    min_speakers: int | None = _number(None, 1, math.inf, "find at least this many speakers", int, mode="offline")
    max_speakers: int | None = _number(None, 1, math.inf, "never use more labels than this", int)
    voices: str | os.PathLike[str] | Mapping[str, Any] | None = _setting(
        None, "folder of named voices: Ana.wav, or Ana/ with several clips", str, methods=VBHMM
    )
    method: str = _choice("vbhmm", "vbhmm bic distance pitch", "how speakers are told apart")
    model: str | os.PathLike[str] = _setting(
        "auto",
        "speaker model: campplus, builtin, ivector or a file; auto is campplus, or builtin if that cannot be had",
        str,
        methods=VBHMM,
        harmless="builtin",  # with any method: it costs nothing, and a checkpoint or a script may name it
    )
    activity: str = _choice(None, "neural energy", "voice activity detector", usual="neural with vbhmm, else energy")
    activity_model: str | os.PathLike[str] | None = _setting(None, "a local copy of segmentation-3.0 to use", str)
    context: str = _choice("refine", "none enhance refine", "how a segment borrows from its neighbours", methods=VBHMM)
    threads: int | None = _number(
        None, 1, 256, "cores for one recording or stream", int, usual="1 live; offline, the machine's, up to 8"
    )

    segment: float = _number(None, 0.12, 0.96, "length of a segment", usual="0.24; 0.3 with ivector; 0.12 with bic")
    look_back: float = _number(5.0, 1, 60, "final audio that stays in the window", mode="live", methods=VBHMM)
    look_ahead: float = _number(4.0, 0, 30, "most audio after a label that is waited for", mode="live")
    weights: str = _choice("poisson", "poisson triangle", "shape of the weights on neighbours", methods=VBHMM)
    reach: int = _number(
        None, 0, 100, "neighbours on each side that enhance a segment (ΔM)", int, usual="2, or 10 with ivector"
    )
    change_rate: float = _number(0.1, 0, 10, "speaker changes for each segment, in Poisson weights (λ)", methods=VBHMM)
    iterations: int | None = _number(
        None, 1, 50, "VB iterations in each step or round", int, methods=VBHMM, usual="1 live, 2 offline"
    )
    memory: int = _number(256, 16, 2048, "pieces of speech in the speaker memory", int, mode="live", methods=VBHMM)
    new_speaker_seconds: float = _number(0.7, 0, 30, "least unbroken speech that opens a speaker", methods=VBHMM)
    speech_threshold: float = _number(0.6, 0, 1, "probability above which a frame is speech")
    overlap_threshold: float = _number(0.45, 0, 1, "probability above which it is two people")
    pause: float = _number(0.2, 0, 2, "longest silence inside a turn")

    cepstra: str = _choice("mfcc", "mfcc lpcc", "mel or linear-prediction cepstra", methods=BIC + DISTANCE)
    deltas: int = _number(0, 0, 2, "orders of deltas after the cepstra", int, methods=BIC)
    change_window: float = _number(2.0, 1, 10, "speech in the window whose halves ΔBIC compares", methods=BIC)
    penalty: float | None = _number(
        None, 0, 100, "weight of BIC's penalty in detecting changes (λ)", methods=BIC, usual="0.9 with plain mfcc"
    )
    cluster_penalty: float | None = _number(
        None, 0, 100, "and in clustering, where more finds fewer speakers", methods=BIC, usual="2.3 with plain mfcc"
    )
    refinement: str = _choice("window", "none window", "how a detected change is placed exactly", methods=BIC)
    metric: str = _choice(
        "mahalanobis", "euclidean mahalanobis", "distance between cepstra", mode="offline", methods=DISTANCE
    )
    coefficients: int = _number(13, 12, 13, "cepstra; the 13th is the energy", int, mode="offline", methods=DISTANCE)

    _usual: InitVar[Mapping[str, Any] | None] = None
    """The dependent defaults that were filled in. `replace` hands it back, so they can follow what it changes."""

    def __post_init__(self, _usual: Mapping[str, Any] | None) -> None:
        vars(self).update({name: None for name, value in (_usual or {}).items() if getattr(self, name) is value})
        for setting in fields(self):
            _check(setting, getattr(self, setting.name))
        usual = {
            "latency": 0.5 if self.method == "bic" else 2.0,
            "activity": "neural" if self.method == "vbhmm" or self.activity_model else "energy",
            "segment": 0.3 if self.uses_ivectors else 0.24,
            "reach": 10 if self.uses_ivectors else 2,
        }
        if self.segment is None and (self.method == "bic" or self._waiting_frames(self.latency or 2) < 30):
            usual["segment"] = 0.12
        unset = {name: _distinct(value) for name, value in usual.items() if getattr(self, name) is None}
        vars(self).update(unset, _usual=unset)
        self._check_together()

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.chosen), ()

    @property
    def chosen(self) -> dict[str, Any]:
        """The fields that were not left to their defaults."""
        given = (setting for setting in fields(self) if setting.name not in vars(self)["_usual"])
        return {own.name: getattr(self, own.name) for own in given if getattr(self, own.name) != own.default}

    @classmethod
    def for_mode(cls, mode: Mode, settings: Settings | None, overrides: dict[str, Any]) -> Settings:
        """`settings` with `overrides`, if that mode can obey them. A default that depends on an override follows it."""
        for name, advice in PYANNOTE_ARGUMENTS.items():
            if name in overrides:
                raise StreamdiarError(f"{name} is pyannote's argument: here, {advice}")
        if settings is None:
            settings = cls(**overrides)
        elif overrides:
            settings = replace(settings, **overrides)
        if mode == "live" and settings.method not in LIVE_METHODS:
            raise StreamdiarError(f"the {settings.method} method needs the whole recording: use diarize")
        if mode == "live" and settings.min_speakers:
            raise StreamdiarError("min_speakers needs the whole recording: use diarize")
        return settings

    @property
    def uses_ivectors(self) -> bool:
        return self.model == "ivector" or os.fspath(self.model).endswith(".npz")

    @property
    def most_speakers(self) -> int | None:
        return self.speakers or self.max_speakers

    @property
    def least_speakers(self) -> int:
        return self.speakers or self.min_speakers or 1

    @property
    def penalties(self) -> tuple[float, float]:
        """BIC's λ for changes and for clustering."""
        changes, clusters = (
            usual * (LPCC_PENALTY_SHARE if self.cepstra == "lpcc" else 1) for usual in USUAL_PENALTIES[self.deltas]
        )
        return (
            changes if self.penalty is None else self.penalty,
            clusters if self.cluster_penalty is None else self.cluster_penalty,
        )

    @cached_property
    def timing(self) -> Timing:
        """Of a live stream. The step takes up to a share of the latency, and the look-ahead the rest."""
        segment, waiting = round(self.segment * FRAME_RATE), self._waiting_frames(self.latency)
        share = 0.75 if self.method == "bic" else 0.5  # BIC gains little by waiting, and its cost is in its steps
        step = max(1, min(int(waiting * share), LONGEST_STEP_FRAMES) // segment) * segment
        ahead = min(waiting - step, round(self.look_ahead * FRAME_RATE))
        window = math.ceil((self.look_back * FRAME_RATE + step + ahead) / segment) * segment
        period = SHORT_PERIOD_STEPS * step if step <= SHORT_STEP_FRAMES else PERIOD_FRAMES
        return Timing(segment, step, ahead, window, LIVE_ACTIVITY_FRAMES, period)

    @staticmethod
    def _waiting_frames(latency: Any) -> int:
        return math.floor(round(latency * FRAME_RATE, 6)) - RESAMPLER_DELAY_FRAMES

    def _check_together(self) -> None:
        grain = (IVECTOR_GRAIN_FRAMES if self.uses_ivectors else NETWORK_GRAIN_FRAMES) / FRAME_RATE
        if not math.isclose(self.segment / grain, round(self.segment / grain)):
            raise StreamdiarError(f"segment must be a multiple of {grain} s, not {self.segment}")
        if self.timing.ahead < 0:
            least = (self.timing.segment + RESAMPLER_DELAY_FRAMES) / FRAME_RATE
            raise StreamdiarError(f"latency must be at least {least} s with segments of {self.segment} s")
        for low, high in (("min_speakers", "speakers"), ("speakers", "max_speakers"), ("min_speakers", "max_speakers")):
            if (getattr(self, low) or 0) > (getattr(self, high) or math.inf):
                raise StreamdiarError(f"{low} ({getattr(self, low)}) cannot exceed {high} ({getattr(self, high)})")
        if self.activity_model is not None and self.activity != "neural":
            raise StreamdiarError("activity_model is for the neural detector, but activity is energy")
        for setting in fields(self):
            methods = setting.metadata.get("methods", (self.method,))
            harmless = setting.default, setting.metadata.get("harmless", setting.default)
            if self.method not in methods and getattr(self, setting.name) not in harmless:
                raise StreamdiarError(f"{setting.name} is for the {' or '.join(methods)} method, not {self.method}")


class _Whole(int):
    """Python keeps one object for each small int."""


def _one_line(value: Any) -> str:
    return " ".join(repr(value).split())[:80]


def _distinct(value: Any) -> Any:
    """An equal object that is no caller's: `replace(settings, latency=2.0)` chooses the latency, and keeps it."""
    if isinstance(value, str):
        return value.encode().decode()
    return _Whole(value) if isinstance(value, int) else float(repr(value))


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
    elif setting.name == "voices":
        valid, expected = isinstance(value, str | os.PathLike | Mapping), "a folder, or a mapping from names to clips"
    else:
        valid, expected = isinstance(value, str | os.PathLike), "a name or a path"
    if not valid:
        raise StreamdiarError(f"{setting.name} must be {expected}, not {_one_line(value)}")
