"""Reads OpenClaw's sessions, and edits them by fork and swap. It needs no database of Holdover's."""
