"""Defines the errors that users see."""


class HoldoverError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy. Shown without a traceback."""


class NotFoundError(HoldoverError):
    """An id or a key that names nothing."""


class ForbiddenError(HoldoverError):
    """The caller is not allowed to do what it asked."""


class ConflictError(HoldoverError):
    """The thing asked for is held by somebody else, or exists already."""


class TooLargeError(HoldoverError):
    """The input is over a size limit."""
