"""Sharing projects through a team server: both its side and a machine's."""
