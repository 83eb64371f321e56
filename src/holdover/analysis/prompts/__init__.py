"""Judges what was said in a prompt: whose words they are, and whether they instruct, lift a rule or ask to go on."""
