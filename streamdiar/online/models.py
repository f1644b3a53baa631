"""Networks are loaded once and shared: they hold nothing of any stream."""

import os
from functools import lru_cache
from pathlib import Path

from streamdiar.frontend.activity import NeuralActivity
from streamdiar.frontend.energy import EnergyActivity
from streamdiar.frontend.pipeline import Detector
from streamdiar.frontend.segmenter import SEGMENTATION, Segmenter
from streamdiar.settings import Settings
from streamdiar.speakers.catalogue import load_speaker_network
from streamdiar.speakers.network import SpeakerNetwork

MODELS_KEPT = 4

_speaker_network = lru_cache(MODELS_KEPT)(load_speaker_network)


@lru_cache(MODELS_KEPT)
def _neural_activity(path: str | os.PathLike[str] | None, threads: int) -> NeuralActivity:
    return NeuralActivity(Segmenter(SEGMENTATION.fetch() if path is None else Path(path), threads))


def load_models(settings: Settings) -> tuple[Detector, SpeakerNetwork]:
    network = _speaker_network(os.fspath(settings.model), settings.threads)
    if settings.activity == "energy":
        return EnergyActivity(), network
    return _neural_activity(settings.activity_model, settings.threads), network
