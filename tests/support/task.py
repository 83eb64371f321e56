"""Defines the small task that the real harnesses are scripted to work on. Its test fails."""

import sys

REQUEST = "Add a percent discount to the cart and test it. Don't add any dependencies."
CART = "discounted = lambda price, percent: price * (1 - percent / 100)\n"
TEST = """import unittest
from cart import discounted

class Cart(unittest.TestCase):
    def test_rounding(self):
        self.assertEqual(discounted(9.99, 10), 8.99)
"""
RUN = f"{sys.executable} -B -m unittest"
DIAGNOSIS = "The cause is that discounted() returns 8.991, because nothing rounds the float to cents."
# In bytes this is more than either harness takes from a hook, though not in characters.
SPECIFICATION = "\n".join(f"第{number}条：折扣后的价格必须保留两位小数，并且与发票一致。" for number in range(200))


def assert_hands_over_the_diagnosis(text):
    """Check that the excerpt has the diagnosis, and that the harness has cut nothing from the hand-over."""
    before, _, after = text.partition("## Conversation Excerpt")
    excerpt, end, _ = after.partition("</holdover-context>")
    assert DIAGNOSIS in excerpt
    assert end and "truncated" not in excerpt and "persisted-output" not in before


def assert_tells_of_the_task(text):
    brief = text.partition("## Session Recovery Context")[2].partition("/holdover-context")[0]
    assert REQUEST in brief
    assert "FAIL: test_rounding" in brief and "AssertionError" in brief
    changed = next(line for line in brief.splitlines() if line.startswith("Files changed"))
    assert {"cart.py", "test_cart.py"} <= set(changed.partition(": ")[2].split(", "))
