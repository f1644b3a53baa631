"""A finished diarization, the files that hold one, and its score."""
