"""Views of the store for people and other programs: the tree of summaries, `MEMORY.md`, and the sessions' files."""
