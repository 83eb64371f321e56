"""What must never be kept. Standard library only, since the hook uses it too."""
