"""Wiring, settings, start and stop, the socket, and the job runner. Kept empty: the daemon's start is timed."""
