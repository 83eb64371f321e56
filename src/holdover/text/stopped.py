"""Marks the reason for which Holdover stopped a call, so that it is known again as that call's result."""

STOPPED = "Holdover stopped this call once, and nothing was run."

# A harness puts a few words of its own before the reason.
_LEAD_CHARS = 500


def is_stop(output: str) -> bool:
    """Return whether a command's output is such a reason."""
    return STOPPED in output[:_LEAD_CHARS]
