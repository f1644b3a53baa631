"""The live engine: a sliding window, a speaker memory, and the Diarizer that drives them."""
