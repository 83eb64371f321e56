"""The optional language model, which rewrites what the rules made of a turn."""
