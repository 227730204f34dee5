"""The one exception that bad input raises."""


class SE2NetError(ValueError):
    """A photo, checkpoint or setting cannot be used. The message names it and the cause."""
