"""What each label is called: a number, until its speaker is recognised as a named voice or is given a name."""

from dataclasses import dataclass, field

from streamdiar.clock import FRAME_RATE
from streamdiar.errors import StreamdiarError
from streamdiar.inference.labelled import Labelled
from streamdiar.turns import Alias, anonymous, check_name, is_anonymous

SETTLED_FRAMES = 3 * FRAME_RATE  # an alias rewrites history, so it waits until the name has held for this long


@dataclass
class Names:
    """Two labels that are called the same are one speaker to the caller, whatever the engine makes of them."""

    count: int = 0  # of the labels that have been shown, in pending turns too
    given: dict[int, str] = field(default_factory=dict)  # by the caller, whose word stands
    recognised: dict[int, str] = field(default_factory=dict)
    since: dict[int, int] = field(default_factory=dict)  # the frame at which each was recognised
    went_out_unnamed: set[int] = field(default_factory=set)
    heirs: dict[int, int] = field(default_factory=dict)  # of the labels that have proved to be another's

    def __call__(self, label: int) -> str:
        return self.given.get(label) or self.recognised.get(label) or anonymous(label)

    def update(self, step: Labelled, *, is_last: bool) -> list[Alias]:
        """Take in a step, and announce its merges and the names of labels that have gone out without one."""
        final = step.labels_in(step.final)
        self.count = max(self.count, max(final | step.labels_in(step.pending), default=-1) + 1)
        self.heirs = {label: heir for label, heir in self.heirs.items() if label not in final}
        aliases = [alias for label, heir in step.merged.items() for alias in self._merge(label, heir)]
        if (found := step.recognised) is not None:
            kept = found.items() & self.recognised.items()
            self.since = {label: self.since[label] if (label, found[label]) in kept else step.heard for label in found}
            self.recognised = found
        for label in sorted(self.went_out_unnamed.intersection(self.recognised)):
            if is_last or step.heard - self.since[label] >= SETTLED_FRAMES:
                self.went_out_unnamed.remove(label)
                aliases += self._announce(anonymous(label), self(label))
        self.went_out_unnamed |= final.difference(self.recognised, self.given, step.merged)
        return aliases

    def rename(self, speaker: str, name: str) -> list[Alias]:
        """Call the labels of `speaker` by `name`, which merges them with any that have it already."""
        labels = self.labels_of(speaker)
        if is_anonymous(check_name(name)):
            name = self(self.labels_of(name)[0])
        unnamed = self.went_out_unnamed.intersection(labels)
        earlier = dict.fromkeys([*map(self, labels), *map(anonymous, sorted(unnamed))])
        if name != self(labels[0]) or not is_anonymous(name):
            self.given |= dict.fromkeys(labels, name)
            self.went_out_unnamed -= unnamed
        return [alias for old in earlier for alias in self._announce(old, name)]

    def labels_of(self, speaker: str) -> list[int]:
        """Those that are called this now, or are called as the label is that once was."""
        present = [label for label in range(self.count) if label not in self.heirs]
        former = (self(self.heirs.get(label, label)) for label in range(self.count) if anonymous(label) == speaker)
        called = next(former, speaker)
        if labels := [label for label in present if self(label) == called]:
            return labels
        known = ", ".join(dict.fromkeys(map(self, present[-10:])))
        raise StreamdiarError(f"this stream has no speaker {speaker!r:.60}; it has {known or 'heard nobody yet'}")

    def _merge(self, label: int, heir: int) -> list[Alias]:
        self.heirs = {old: heir if kept == label else kept for old, kept in self.heirs.items() if old != heir}
        self.heirs[label] = heir
        self.went_out_unnamed.discard(label)
        name = self.given.pop(label, None)
        if name is None:
            return self._announce(anonymous(label), self(heir))
        if not is_anonymous(called := self(heir)):
            return []  # two names are two people: the engine may be wrong, and history is left alone
        if called != name:
            self.given[heir] = name
            self.went_out_unnamed.discard(heir)
        return self._announce(called, name)

    def _announce(self, old: str, new: str) -> list[Alias]:
        self.given = {label: new if name == old else name for label, name in self.given.items()}
        return [Alias(old, new)] if old != new else []
