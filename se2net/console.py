"""Messages and progress bars. They go to standard error, so that standard output can be a pipe."""

import sys
from collections.abc import Iterable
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
