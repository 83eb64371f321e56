"""What claude-mem's clients send and its database holds, as events."""
