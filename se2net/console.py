"""Messages and progress bars. They go to standard error, so that standard output can be a pipe."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


def printable(text: str) -> str:
    """Escape text, so that a file's name cannot break a line or send the terminal a command."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def track(items: Iterable[T], total: int) -> Iterable[T]:
    if total < 2:
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, "", total, console=Console(stderr=True))


@contextmanager
def progress(name: str, total: int) -> Iterator[Callable[[], None]]:
    """Show a count and the time that is left. The function that it gives counts one more."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task(printable(name), total=total)
        yield lambda: bar.advance(task)
