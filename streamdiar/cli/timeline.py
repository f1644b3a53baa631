"""The live timeline on a terminal."""

import math
import sys
import time
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.text import Text

from streamdiar.audio.sources import Source
from streamdiar.cli.messages import printable
from streamdiar.results.display import clock, counted
from streamdiar.turns import Turn, Update, join_turns

COLOURS = ("deep_sky_blue1", "dark_orange", "green3", "orchid", "gold3", "red1", "dark_cyan", "medium_purple")
REDRAW_SECONDS = 0.1
LIVE_SECONDS = 30
LEAST_CELL_SECONDS, MOST_CELL_SECONDS = 0.25, 0.5  # coarser cells would hide pending labels
TICK_SECONDS = (5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600)
METER_CELLS = 10
METER_RANGE_DB = 60
WIDE = 64
ASCII = str.maketrans("█░·●▮▯╵", "#:.*#-|")


@dataclass
class _Row:
    colour: str
    turns: list[Turn] = field(default_factory=list)
    seconds: float = 0.0


class Timeline:
    """A row for each speaker. It scrolls while the stream runs, and shows the whole of it at the end."""

    def __init__(self, name: str, source: Source) -> None:
        self._name, self._source = printable(name), source
        self._rows: dict[str, _Row] = {}
        self._pending: tuple[Turn, ...] = ()
        self._latest: np.ndarray = np.zeros((1, 1))
        self._samples = self._colours_used = 0
        self._heard_at = self._drawn_at = self._lag = 0.0
        self._fallback = False
        self._fallback_seconds = self._final_until = 0.0
        self.live: Live | None = None
        self.finished = False

    def hear(self, chunk: np.ndarray) -> None:
        self._samples += len(chunk)
        self._latest = chunk if len(chunk) else self._latest
        self._heard_at = time.monotonic()

    def add(self, update: Update) -> None:
        for turn in update.final:
            if turn.speaker not in self._rows:
                self._rows[turn.speaker] = _Row(self._next_colour(0))
                self._colours_used += 1
            row = self._rows[turn.speaker]
            row.turns[-1:] = join_turns([*row.turns[-1:], turn])
            row.seconds += turn.duration
        for alias in update.aliases:
            if gone := self._rows.pop(alias.speaker, None):
                kept = self._rows.setdefault(alias.same_as, _Row(gone.colour))
                kept.turns = sorted(kept.turns + gone.turns, key=lambda turn: turn.end)
                kept.seconds += gone.seconds
        self._fallback_seconds += self._fallback * (update.final_until - self._final_until)
        self._fallback, self._final_until = update.fallback, update.final_until
        self._pending, now = update.pending, time.monotonic()
        self._lag = self._source.backlog() + now - self._heard_at
        if self.live and now - self._drawn_at >= REDRAW_SECONDS:
            self._drawn_at = now
            self.live.refresh()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in self._lines(options.max_width, options.size.height):
            line.truncate(options.max_width)
            if options.ascii_only:
                line.plain = line.plain.translate(ASCII)
            yield line

    def _lines(self, width: int, height: int) -> Iterable[Text]:
        now, rows = self._samples / self._source.rate, self._visible_rows(height - 3)
        yield self._heading(now, width)
        name_width = max(map(len, rows), default=8) + 3
        total = sum(row.seconds for row in self._rows.values())
        talk_width = len(clock(now)) + (6 if width >= WIDE else 1)
        cells = max(1, width - name_width - talk_width)
        if self.finished:
            cell_seconds, first = max(now, 1) / cells, 0
        else:
            cell_seconds = min(max(LIVE_SECONDS / cells, LEAST_CELL_SECONDS), MOST_CELL_SECONDS)
            first = max(0, math.ceil(now / cell_seconds) - cells)

        for speaker, row in rows.items():
            pending = [turn for turn in self._pending if turn.speaker == speaker]
            talking = any(turn.end >= max(turn.end for turn in self._pending) > now - 1.5 for turn in pending)
            line = Text.assemble((f"{'●' if talking else ' '} {speaker}".ljust(name_width), row.colour))
            recent = takewhile(lambda turn: turn.end > first * cell_seconds, reversed(row.turns))
            final, guessed = (_covered(turns, cell_seconds, first, cells) for turns in (recent, pending))
            for is_final, is_guessed in zip(final, guessed, strict=True):
                if is_final or is_guessed:
                    line.append("█" if is_final else "░", row.colour if is_final else f"dim {row.colour}")
                else:
                    line.append("·", "bright_black")
            share = f" {row.seconds / (total or 1):4.0%}" if width >= WIDE else ""
            yield line.append((clock(row.seconds) + share).rjust(talk_width))
        if not rows:
            yield Text("  no speech" if self.finished else "  listening...", "dim")
        yield Text(" " * name_width + _axis(cell_seconds, first, cells), "dim")

    def _next_colour(self, skipped: int) -> str:
        return COLOURS[(self._colours_used + skipped) % len(COLOURS)]

    def _visible_rows(self, most: int) -> dict[str, _Row]:
        newcomers = dict.fromkeys(turn.speaker for turn in self._pending if turn.speaker not in self._rows)
        rows = self._rows | {speaker: _Row(self._next_colour(index)) for index, speaker in enumerate(newcomers)}
        if self.finished or len(rows) <= most:
            return rows
        last_heard = {speaker: row.turns[-1].end for speaker, row in self._rows.items()}
        last_heard |= {turn.speaker: turn.end for turn in self._pending}
        latest = sorted(rows, key=last_heard.__getitem__)[-max(1, most) :]
        return {speaker: row for speaker, row in rows.items() if speaker in latest}

    def _heading(self, now: float, width: int) -> Text:
        status = Text(f"  {clock(now)}")
        if self.finished:
            status.append(f"  {counted(len(self._rows), 'speaker')}")
            if self._fallback_seconds:
                status.append(f"  {clock(self._fallback_seconds)} in BIC fallback", "yellow")
        else:
            wide = width >= WIDE
            if self._fallback:
                status.append("  BIC fallback" if wide else " BIC", "bold yellow")
            elif self._source.seconds and wide:
                status.append(f" of {clock(self._source.seconds)}", "dim")
            full_scale = np.iinfo(self._latest.dtype).max if self._latest.dtype.kind == "i" else 1
            level = np.nan_to_num(self._latest.std(0, dtype=float).max()) / full_scale
            lit = round(METER_CELLS * np.clip(1 + 20 * math.log10(level + 1e-9) / METER_RANGE_DB, 0, 1))
            status.append("  level " if wide else " ", "dim").append("▮" * lit, "green")
            status.append("▯" * (METER_CELLS - lit), "dim")
            status.append(f"  lag {self._lag:.1f} s", "red" if self._lag > 1 else "dim")
        name = Text(self._name, "bold")
        name.truncate(max(1, width - len(status)))
        return Text.assemble(name, status)


@contextmanager
def live_timeline(name: str, source: Source) -> Generator[Timeline]:
    timeline, on_stderr = Timeline(name, source), sys.stderr.isatty()
    console = Console(stderr=on_stderr)
    live = Live(timeline, console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=on_stderr)
    with live as timeline.live:
        try:
            yield timeline
        finally:
            timeline.finished = True


def _covered(turns: Iterable[Turn], cell_seconds: float, first: int, cells: int) -> np.ndarray:
    """The cells that turns fill a third of: short replies show, and a zoomed-out row is not solid."""
    filled, edges = np.zeros(cells), (first + np.arange(cells + 1)) * cell_seconds
    for turn in turns:
        filled += np.diff(edges.clip(turn.start, turn.end))
    return filled > cell_seconds / 3


def _axis(cell_seconds: float, first: int, cells: int) -> str:
    spacing = next((seconds for seconds in TICK_SECONDS if seconds / cell_seconds >= 10), round(12 * cell_seconds))
    axis, start, end = "", first * cell_seconds, (first + cells) * cell_seconds
    for tick in range(math.ceil(start / spacing) * spacing, int(end), spacing):
        extended = axis.ljust(int(tick / cell_seconds) - first) + f"╵{clock(tick)}"
        axis = extended if len(extended) <= cells + 2 else axis  # the terminal's echo of ^C must not wrap
    return axis
