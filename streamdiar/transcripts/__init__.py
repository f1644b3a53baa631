"""Recognisers' transcripts, with speakers on their words."""

DEFAULT_WHISPER = "small"  # the largest that a laptop's CPU runs several times faster than speech
