"""The settings, the home, and the one place that wires the parts together."""
