"""Models are loaded once and shared: they hold nothing of any stream."""

import os
from functools import lru_cache
from pathlib import Path

from streamdiar.frontend.activity import NeuralActivity
from streamdiar.frontend.energy import EnergyActivity
from streamdiar.frontend.pipeline import Detector
from streamdiar.frontend.segmenter import SEGMENTATION, Segmenter
from streamdiar.settings import Settings
from streamdiar.speakers.automatic import automatic_model
from streamdiar.speakers.catalogue import load_speaker_model
from streamdiar.speakers.model import SpeakerModel

MODELS_KEPT = 4

_speaker_model = lru_cache(MODELS_KEPT)(load_speaker_model)


@lru_cache(MODELS_KEPT)
def _neural_activity(path: str | None, threads: int) -> NeuralActivity:
    return NeuralActivity(Segmenter(SEGMENTATION if path is None else Path(path), threads))


def load_detector(settings: Settings) -> Detector:
    if settings.activity == "energy":
        return EnergyActivity()
    return _neural_activity(
        None if settings.activity_model is None else os.fspath(settings.activity_model), settings.threads or 1
    )


def load_models(settings: Settings) -> tuple[Detector, SpeakerModel]:
    model = _speaker_model(os.fspath(resolve_model(settings).model), settings.threads or 1)
    return load_detector(settings), model


def resolve_model(settings: Settings) -> Settings:
    """Settings that name the model which `auto` stands for. Give other processes these, so that all use the same."""
    if settings.method != "vbhmm" or settings.model != "auto":
        return settings
    return Settings.for_mode("offline", settings, {"model": automatic_model()})


def model_name(settings: Settings) -> str | None:
    """What results call the speaker model, if the method has one."""
    return Path(resolve_model(settings).model).name if settings.method == "vbhmm" else None
