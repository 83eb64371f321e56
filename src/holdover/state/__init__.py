"""A session's working state, folded from its events, and the checkpoints that save it."""
