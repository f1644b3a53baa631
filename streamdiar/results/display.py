"""What the formats meant for people share."""

import re

COLOURS = ("#2f7fd8", "#e8770e", "#1f9e6e", "#c455b8", "#b79a00", "#e0474c", "#1aa3b8", "#8468dd", "#a9714b", "#7c9c2a")
TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)


def one_line(text: str) -> str:
    """With a space for each run of white space and control characters."""
    return re.sub(r"[\0-\x20\x7f-\x9f\u2028\u2029]+", " ", text.encode(errors="replace").decode()).strip()


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def tick_spacing(seconds: float, most_ticks: int) -> int:
    least = seconds / most_ticks
    return next((spacing for spacing in TICK_SECONDS if spacing >= least), 3600 * (int(least / 3600) + 1))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
