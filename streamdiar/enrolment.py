"""Named voices are heard once and shared, as models are."""

from collections.abc import Mapping
from functools import lru_cache

from streamdiar.models import load_models
from streamdiar.settings import Settings
from streamdiar.speakers.voices import Clip, NamedVoices, VoiceFolder, enroll, named_clip

GROUPS_KEPT = 4
HEARING = ("model", "activity", "activity_model", "threads")  # the only settings that apply to a clip


def load_voices(settings: Settings) -> NamedVoices | None:
    """The named voices, if there are any. They are heard again only when a clip has changed."""
    voices = {} if settings.voices is None else settings.voices
    if isinstance(voices, Mapping):
        clips = tuple(named_clip(name, audio) for name, audio in voices.items())
    else:
        clips = (voices if isinstance(voices, VoiceFolder) else VoiceFolder.scan(voices)).clips
    return _shared(clips, _hearing(settings)) if clips else None


def hear_voice(clip: Clip, settings: Settings) -> NamedVoices:
    """For one stream alone: nothing of it is kept here."""
    return _enrolled((clip,), _hearing(settings))


def _hearing(settings: Settings) -> Settings:
    return Settings(**{name: getattr(settings, name) for name in HEARING})


def _enrolled(clips: tuple[Clip, ...], settings: Settings) -> NamedVoices:
    return enroll(clips, *load_models(settings), settings)


_shared = lru_cache(GROUPS_KEPT)(_enrolled)
