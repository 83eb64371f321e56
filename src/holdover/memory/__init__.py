"""Memories, entities, search and forgetting."""
