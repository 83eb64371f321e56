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


def assert_tells_of_the_task(text):
    brief = text.partition("## Session Recovery Context")[2].partition("/holdover-context")[0]
    assert REQUEST in brief
    assert "FAIL: test_rounding" in brief and "AssertionError" in brief
    changed = next(line for line in brief.splitlines() if line.startswith("Files changed"))
    assert {"cart.py", "test_cart.py"} <= set(changed.partition(": ")[2].split(", "))
