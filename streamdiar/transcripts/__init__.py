"""Recognisers' transcripts, with speakers on their words."""
