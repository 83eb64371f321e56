"""Forgets on request: selects what goes, erases it with all that came from it, and gets its bytes off the disk."""
