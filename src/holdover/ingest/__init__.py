"""Records what arrives by hook, route or replay, catches up on transcripts, and answers."""
