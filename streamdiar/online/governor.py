"""When a stream that must keep up with the clock should fall back to BIC, and when it should try again."""

from dataclasses import dataclass

BEHIND_SECONDS = 1.0
CAUGHT_UP_SECONDS = 0.3
PATIENCE_SECONDS = 1.0  # one stall is not overload: the full engine may well catch up by itself
FIRST_WAIT_SECONDS = 10.0
LONGEST_WAIT_SECONDS = 320.0
PROVEN_SECONDS = 60.0  # the full engine has kept up for so long that its earlier failures no longer count


@dataclass
class Governor:
    """It reads no clock. Each time that the full engine fails soon after its return, it waits twice as long."""

    fallback: bool = False
    wait: float = FIRST_WAIT_SECONDS
    returned_at: float | None = None
    since: float | None = None  # when the lag began to call for a switch

    def decide(self, lag_seconds: float, now_seconds: float) -> bool:
        """Whether BIC should stand in, given the seconds of audio that are waiting, and any steady clock."""
        calls_for_switch = lag_seconds <= CAUGHT_UP_SECONDS if self.fallback else lag_seconds > BEHIND_SECONDS
        if not calls_for_switch:
            # Between the two thresholds a wait goes on: a lag that ripples with each chunk must not restart it.
            if not self.fallback or lag_seconds > BEHIND_SECONDS:
                self.since = None
            return self.fallback
        self.since = now_seconds if self.since is None else self.since
        if now_seconds - self.since < (self.wait if self.fallback else PATIENCE_SECONDS):
            return self.fallback
        if self.fallback:
            self.returned_at = now_seconds
        elif self.returned_at is not None and now_seconds - self.returned_at < PROVEN_SECONDS:
            self.wait = min(2 * self.wait, LONGEST_WAIT_SECONDS)
        else:
            self.wait = FIRST_WAIT_SECONDS
        self.fallback, self.since = not self.fallback, None
        return self.fallback
