"""The exceptions that bad input raises."""


class SE2NetError(ValueError):
    """A photo, checkpoint or setting cannot be used. The message names it and the cause."""


class TooLarge(SE2NetError):
    """A photo or a canvas is over the size limit."""
