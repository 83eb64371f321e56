"""Walks every rule of the `analysis` package and checks it against its own examples."""

import importlib
import pkgutil
from collections.abc import Iterator

import pytest

from holdover import analysis
from holdover.analysis.rules import Rule, first_match


def rules_in(value: object) -> Iterator[Rule]:
    if isinstance(value, Rule):
        yield value
    elif isinstance(value, dict):
        yield from rules_in([*value, *value.values()])
    elif isinstance(value, tuple | list):
        for item in value:
            yield from rules_in(item)


MODULES = [
    importlib.import_module(found.name) for found in pkgutil.walk_packages(analysis.__path__, "holdover.analysis.")
]
RULES = list(dict.fromkeys(rule for module in MODULES for rule in rules_in(list(vars(module).values()))))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_rule_matches_its_examples_and_not_its_counter_examples(rule):
    assert rule.examples and rule.counter_examples
    assert [example for example in rule.examples if not rule.matches(example)] == []
    assert [example for example in rule.counter_examples if rule.matches(example)] == []


def test_the_first_rule_that_applies_decides():
    digit, letter = Rule("digit", r"\d", ("1",), ("a",)), Rule("letter", "[a-z]", ("a",), ("1",))
    assert [first_match((digit, letter), text) for text in ("a1", "a", "-")] == [digit, letter, None]
