"""Forgetting: choosing what goes, erasing it with all that came from it, and getting its bytes off the disk."""
