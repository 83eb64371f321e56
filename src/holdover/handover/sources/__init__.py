"""The sources of a hand-over. Each offers items of one kind."""
