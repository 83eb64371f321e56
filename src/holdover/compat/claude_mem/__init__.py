"""The routes of claude-mem's worker, as documented and as released."""
