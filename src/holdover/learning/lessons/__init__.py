"""Lessons: the rules that a user stated, the sentences that may be rules, and what a person made of them."""
