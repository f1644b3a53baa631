"""One-line messages on standard error, and exit statuses."""

import sys

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def printable(text: str) -> str:
    """File and speaker names may hold line ends and terminal escapes: show those, and do not obey them."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    print(f"streamdiar: {printable(message)}", file=sys.stderr, flush=True)


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
