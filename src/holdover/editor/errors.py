"""Defines the errors that only the editor raises."""

from holdover.errors import ConflictError, HoldoverError


class DamagedError(HoldoverError):
    """One of OpenClaw's files cannot be used as it is."""


class UnsupportedError(HoldoverError):
    """The edit cannot be made safely with this version or set-up of OpenClaw."""


class OvertakenError(ConflictError):
    """OpenClaw took up the session while its fork was being written."""
