"""Memory and continuity for AI coding agents. Every hook imports this module, so it stays empty."""

__version__ = "0.3.0"
