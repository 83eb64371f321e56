"""Who asks: agents with their read policies, tokens, and what a caller may do."""
