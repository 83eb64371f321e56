"""Turns events into observations, summaries and memories: by rules, and by a model if one is switched on."""
