"""Works on the store as a whole: exports it, reads an export back, rebuilds it and repairs it."""
