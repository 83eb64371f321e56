"""Reads what others have written about a project: its commit messages, and the harnesses' own memory files."""
