"""The client that a harness runs. Standard library only; `client` and `wire` are the hot path."""
