"""Judges shell commands: what each runs, whether it passed, and which line tells why not."""
