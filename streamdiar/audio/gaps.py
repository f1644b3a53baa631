"""Telling that sound is missing inside a file. FFmpeg passes over damaged pages and lost packets without a word."""

from dataclasses import dataclass

LONGEST_GAP_SECONDS, LONGEST_BROADCAST_GAP_SECONDS = 3600, 10  # a broadcast's clock also jumps where parts are joined
LONGEST_GAPS = {  # of the containers that store times; for the others, FFmpeg only counts
    **dict.fromkeys(["asf", "flac", "flv", "matroska", "mov"], LONGEST_GAP_SECONDS),
    **dict.fromkeys(["mpeg", "mpegts", "ogg"], LONGEST_BROADCAST_GAP_SECONDS),
}
JITTER_SECONDS = 0.1
RESTART_SECONDS = 1  # a clock that goes back this far has begun again


@dataclass
class GapFinder:
    """Compares the times that a container states with the sound that has been decoded."""

    kind: str
    origin: float | None = None  # the stated time of the first sample
    last_gap: float = 0.0

    def missing_before(self, stated: float | None, decoded: float) -> float:
        """The seconds of silence to put before a frame, given its stated time and the seconds given out so far."""
        if stated is None or self.kind not in LONGEST_GAPS:
            return 0
        if self.origin is None:
            self.origin = stated - decoded
        gap = stated - decoded - self.origin
        is_repeated, self.last_gap = abs(gap - self.last_gap) < JITTER_SECONDS, gap  # one time alone may be damaged
        if not is_repeated or -RESTART_SECONDS < gap < JITTER_SECONDS:
            return 0
        self.last_gap = 0
        if 0 < gap <= LONGEST_GAPS[self.kind]:
            return gap
        self.origin += gap
        return 0
