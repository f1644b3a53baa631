"""What a stream tells its caller: turns on the caller's clock, their events, and who spoke lately."""

from copy import replace
from dataclasses import dataclass, field

from streamdiar.audio.intake import Intake
from streamdiar.clock import FRAME_RATE
from streamdiar.errors import StreamdiarError
from streamdiar.inference.decisions import make_turns
from streamdiar.inference.labelled import Cut, Labelled
from streamdiar.online.names import Names
from streamdiar.turns import NEAREST_SECONDS, Alias, Attribution, Event, Turn, Update, apply_alias, speaker_in

RECENT_SECONDS = 300
SLIVER_FRAMES = 5
GAPS_KEPT = 100  # BIC finds a change seconds later, and gaps may have come between


@dataclass
class Timeline:
    final_until: float = 0.0
    unstopped: list[str] = field(default_factory=list)  # whose turns reach that time, and may go on
    recent: list[Turn] = field(default_factory=list)
    pending: list[Turn] = field(default_factory=list)
    speaking: list[str] = field(default_factory=list)
    gaps: list[tuple[int, float]] = field(default_factory=list)  # the last few: the frame of each, and its seconds
    # For the next update.
    final: list[Turn] = field(default_factory=list)
    aliases: list[Alias] = field(default_factory=list)
    changes: list[float] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)

    def take(self, *, fallback: bool) -> Update:
        final, aliases = tuple(self.final), tuple(self.aliases)
        changes, events = tuple(self.changes), tuple(self.events)
        self.final, self.aliases, self.changes, self.events = [], [], [], []
        pending, speaking = tuple(self.pending), tuple(self.speaking)
        return Update(final, pending, self.final_until, aliases, changes, fallback, events, speaking)

    def add(self, step: Labelled, names: Names, intake: Intake, cut: Cut) -> list[Turn]:
        """Returns the turns that it makes final. An early step ends where the audio does, even inside a frame."""
        until = intake.seconds if cut.early else intake.time_of(step.final_frames)

        def time(frame: int) -> float:
            return max(self.final_until, until if frame == step.final_frames else intake.time_of(frame))

        final, pending = (
            [
                Turn(start, end, turn.speaker, turn.confidence)
                for turn in (make_turns(mask, step.frames, step.labels, step.confidence, names) if mask.any() else ())
                if (start := time(round(turn.start * FRAME_RATE))) < (end := time(round(turn.end * FRAME_RATE)))
            ]
            for mask in (step.final, step.pending)
        )
        final = [turn for turn in final if not self._is_sliver(turn) or (cut.early and turn.end == until)]
        if (now := until if cut.early else time(step.heard)) > self.final_until:
            self.speaking = [turn.speaker for turn in final + pending if turn.end == now]
        self.pending = pending
        for change in step.changes:
            self.changes.append(intake.time_of(change) - sum(seconds for frame, seconds in self.gaps if frame > change))
        self.settle(final, until)
        return final

    def settle(self, turns: list[Turn], until: float) -> None:
        """Make these turns final, and nothing else up to that time."""
        if until <= self.final_until:
            return
        going_on = [turn for turn in turns if self._continues(turn)]
        stopped = set(self.unstopped).difference(turn.speaker for turn in going_on)
        events = [Event("stop", speaker, self.final_until) for speaker in stopped]
        events += [Event("start", turn.speaker, turn.start) for turn in turns if turn not in going_on]
        events += [Event("stop", turn.speaker, turn.end) for turn in turns if turn.end < until]
        self.events += sorted(events, key=lambda event: (event.time, event.kind == "start", event.speaker))
        self.final += turns
        self.final_until, self.unstopped = until, [turn.speaker for turn in turns if turn.end >= until]
        self.remember(turns)

    def skip(self, frame: int, until: float) -> None:
        self.gaps = [*self.gaps, (frame, until - self.final_until)][-GAPS_KEPT:]
        self.stop(until)

    def stop(self, until: float) -> None:
        """No turn goes on from here, and there is none up to that time."""
        self.events += [Event("stop", speaker, self.final_until) for speaker in sorted(self.unstopped)]
        self.final_until, self.unstopped, self.pending, self.speaking = until, [], [], []

    def announce(self, aliases: list[Alias]) -> None:
        self.aliases += aliases
        for alias in aliases:
            self.pending = apply_alias(self.pending, alias)
            self.speaking = list(dict.fromkeys(alias.same_as if who == alias.speaker else who for who in self.speaking))

    def remember(self, turns: list[Turn]) -> None:
        """Pieces that touch are joined, so that the number kept does not grow with shorter steps."""
        for turn in turns:
            touched = (old for old in self.recent[-8:] if (old.speaker, old.end) == (turn.speaker, turn.start))
            if earlier := next(touched, None):
                self.recent.remove(earlier)
            self.recent.append(replace(turn, start=(earlier or turn).start, confidence=1.0))
        oldest = self.final_until - RECENT_SECONDS - NEAREST_SECONDS
        while self.recent and self.recent[0].end < oldest:
            del self.recent[0]

    def speaker_at(self, start: float, end: float, *, finished: bool) -> Attribution:
        if not start <= end:
            raise StreamdiarError(f"the span from {start} to {end} ends before it starts")
        if end < self.final_until - RECENT_SECONDS:
            raise StreamdiarError(f"speaker_at remembers {RECENT_SECONDS} s, and {end} is older than that")
        turns = self.recent + self.pending
        is_spoken = any(min(turn.end, end) > max(turn.start, start) for turn in turns)
        is_final = finished or end + (0 if is_spoken else NEAREST_SECONDS) <= self.final_until
        return Attribution(speaker_in(turns, start, end), is_final)

    def _continues(self, turn: Turn) -> bool:
        return turn.start == self.final_until and turn.speaker in self.unstopped

    def _is_sliver(self, turn: Turn) -> bool:
        """A few frames that continue no turn. The next step may judge what follows otherwise, and strand them."""
        return round(turn.duration * FRAME_RATE) < SLIVER_FRAMES and not self._continues(turn)
