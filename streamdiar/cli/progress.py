"""A progress bar on standard error, if that is a terminal."""

import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager

from streamdiar.cli.messages import printable

LONGEST_CAPTION = 40


@contextmanager
def progress_bar() -> Generator[Callable[[float, str], None]]:
    """A function that shows the share that is done, and a caption. What is printed meanwhile appears above it."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    console = Console(stderr=True, soft_wrap=True)
    with progress.Progress(
        *columns, console=console, transient=True, refresh_per_second=4, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda share, caption: bar.update(task, completed=share, description=printable(caption)[:LONGEST_CAPTION])
