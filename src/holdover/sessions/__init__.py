"""Keeps the journal of events, and the sessions, projects, markers and transcript cursors around it."""
