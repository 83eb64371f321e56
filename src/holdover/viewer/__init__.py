"""The pages that show what agents know. Nothing here is imported until one is asked for."""
