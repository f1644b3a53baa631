"""A picture of who spoke when."""

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MultipleLocator

from streamdiar.results.display import clock, colour, counted, one_line, shortened, tick_spacing
from streamdiar.results.result import Result

INK, FAINT, LANE = "#1c2330", "#667085", "#f1f3f6"
WIDTH_INCHES, LANE_INCHES, MOST_INCHES = 12, 0.4, 60
STYLE: Any = {
    "text.parse_math": False,  # a name with two dollar signs is no formula
    "text.usetex": False,
    "svg.fonttype": "none",  # text stays text, in whatever script
    "svg.hashsalt": "streamdiar",  # the same result gives the same file
    "font.size": 10,
}


def plot(result: Result, form: str) -> bytes:
    file = io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        if form == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's fonts draw it
        _figure(result).savefig(file, format=form, dpi=150, metadata={"Date": None} if form == "svg" else None)
    return file.getvalue()


def _figure(result: Result) -> Figure:
    talk_time, duration = result.talk_time, max(result.duration, 1)
    total, lanes = sum(talk_time.values()) or 1, range(len(talk_time))
    height = min(0.9 + LANE_INCHES * max(1, len(lanes)), MOST_INCHES)
    figure = Figure((WIDTH_INCHES, height), layout="constrained", facecolor="white")
    figure.get_layout_engine().set(w_pad=0.15, h_pad=0.12)  # type: ignore[union-attr,call-arg]
    axes = figure.subplots()
    for lane, speaker in enumerate(talk_time):
        spans = [(turn.start, turn.duration) for turn in result if turn.speaker == speaker]
        axes.broken_barh([(0, duration)], (lane - 0.36, 0.72), color=LANE, linewidth=0, zorder=0)
        axes.broken_barh(spans, (lane - 0.36, 0.72), color=colour(lane), linewidth=0, zorder=2)
    if not lanes:
        axes.text(duration / 2, 0, "no speech", color=FAINT, ha="center", va="center")

    axes.set(xlim=(0, duration), ylim=(max(1, len(lanes)) - 0.5, -0.5), axisbelow=True)
    axes.set_yticks(lanes, [shortened(one_line(speaker), 30) for speaker in talk_time], color=INK)
    shares = axes.secondary_yaxis("right")
    shares.set_yticks(lanes, [f"{clock(round(seconds))}  ({seconds / total:.0%})" for seconds in talk_time.values()])
    axes.xaxis.set_major_locator(MultipleLocator(tick_spacing(duration, 12)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: clock(max(0, seconds))))
    axes.grid(axis="x", color="#d9dde3", linewidth=0.6)
    axes.tick_params("x", labelcolor=FAINT)
    shares.tick_params(labelcolor=FAINT)
    for part in (axes, shares):
        part.tick_params(length=0, pad=6)
        part.spines[:].set_visible(False)
    axes.set_title(shortened(one_line(result.name), 60), loc="left", color=INK, fontweight="bold", fontsize=13)
    axes.set_title(
        f"{counted(len(lanes), 'speaker')} in {clock(round(result.duration))}", loc="right", color=FAINT, size=10
    )
    return figure
