"""Whole recordings: the VB-HMM over all of the audio, and the classic methods."""
