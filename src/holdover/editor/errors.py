"""The failures that only the editor has."""

from holdover.errors import ConflictError, HoldoverError


class DamagedError(HoldoverError):
    """One of OpenClaw's files cannot be used as it is."""


class UnsupportedError(HoldoverError):
    """It cannot be done safely with this OpenClaw."""


class OvertakenError(ConflictError):
    """OpenClaw took up the session while its fork was being written."""
