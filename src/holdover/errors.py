"""The error that users see."""


class HoldoverError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy. Shown without a traceback."""


class NotFoundError(HoldoverError):
    """An id or a key that names nothing."""


class ForbiddenError(HoldoverError):
    """The caller may not do it."""


class ConflictError(HoldoverError):
    """Somebody else holds it, or it exists already."""


class TooLargeError(HoldoverError):
    """It is over a limit."""
