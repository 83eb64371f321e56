"""Saves, corrects and recalls memories on a caller's behalf, and derives entities from them."""
