"""The sources of hand-overs. Each has a function that is given a `Request` and offers a `Section` of items.

A new source is a file here, and its name in the rows of `occasions.py` that should get it.
"""
