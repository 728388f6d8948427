"""What commands print. Users' text is shown as it is: never as markup, never as terminal codes."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    """Print one line of results."""
    encoding = sys.stdout.encoding or "utf-8"  # On Windows, output to a file cannot hold every name.
    print(printable(message).encode(encoding, "backslashreplace").decode(encoding))


def warn(message: str) -> None:
    """Print one line about something that the user should check."""
    print(f"Warning: {printable(message)}", file=sys.stderr)


def complain(message: str) -> None:
    """Print one line about something that failed."""
    print(f"Error: {printable(message)}", file=sys.stderr)


def stage_lines(seconds: float = 10) -> Callable[[str, int, int], None]:
    """A function that prints how far long work is, for logs too: at each new stage, and every so often."""
    last_stage, last_time = "", 0.0

    def tell(stage: str, done: int, total: int) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() - last_time > seconds:
            last_stage, last_time = stage, time.monotonic()
            print(printable(stage) + (f": {done} of {total}" if total > 1 else ""), file=sys.stderr)

    return tell


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Show a progress bar if there is a terminal. Yields the function that advances it by one."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn

    console = Console(stderr=True, soft_wrap=True)
    columns = (SpinnerColumn(), *Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=total)
        yield lambda: bar.advance(task)


@contextmanager
def ending_tidily() -> Iterator[None]:
    """Treat SIGTERM, which Slurm sends at a job's time limit, as Ctrl-C is treated. The status is 143."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
