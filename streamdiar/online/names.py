"""What each label is called: a number, until its speaker is recognised as a named voice."""

from dataclasses import dataclass, field

from streamdiar.clock import FRAME_RATE
from streamdiar.turns import Alias, anonymous

SETTLED_FRAMES = 3 * FRAME_RATE  # an alias rewrites history, so it waits until the name has held for this long


@dataclass
class Names:
    given: dict[int, str] = field(default_factory=dict)
    since: dict[int, int] = field(default_factory=dict)  # the frame at which each was given
    went_out_unnamed: list[int] = field(default_factory=list)

    def __call__(self, label: int) -> str:
        return self.given.get(label) or anonymous(label)

    def label(self, speaker: str) -> int:
        """The label that is called this now."""
        named = (label for label, name in self.given.items() if name == speaker)
        return next(named) if speaker in self.given.values() else int(speaker.removeprefix("speaker")) - 1

    def update(self, names: dict[int, str], final_labels: set[int], now: int, *, is_last: bool) -> list[Alias]:
        """Take this step's names, and announce those that belong to labels which have gone out without one."""
        self.since = {label: self.since[label] if self.given.get(label) == names[label] else now for label in names}
        self.given = names
        settled = [label for label in names if is_last or now - self.since[label] >= SETTLED_FRAMES]
        aliases = [Alias(anonymous(label), names[label]) for label in settled if label in self.went_out_unnamed]
        self.went_out_unnamed = sorted(set(self.went_out_unnamed).difference(settled) | final_labels.difference(names))
        return aliases
