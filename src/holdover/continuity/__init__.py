"""Working state, standing instructions, checkpoints and the recovery brief."""
