"""Measures what Holdover hands to an agent, by replaying transcripts through it. See `docs/evaluation.md`."""
