"""Removes what must never be kept. It uses only the standard library, since the hook imports it too."""
