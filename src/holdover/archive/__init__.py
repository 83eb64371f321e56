"""The store as a whole: export, import of an export, and rebuilding."""
