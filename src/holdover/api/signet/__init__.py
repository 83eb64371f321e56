"""Signet's routes."""
