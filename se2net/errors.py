"""The exceptions that bad input raises."""

from importlib.util import find_spec


class SE2NetError(ValueError):
    """A photo, checkpoint or setting cannot be used. The message names it and the cause."""


class TooLarge(SE2NetError):
    """A photo or a canvas is over the size limit."""


def require(extra: str, *packages: str) -> None:
    """Raise an error that says how to install an extra, unless its packages are there."""
    if not all(map(find_spec, packages)):
        raise SE2NetError(f'this needs the "{extra}" extra: run `pip install {" ".join(packages)}`')
