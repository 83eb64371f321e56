"""Sorts the tests into a quick tier, which needs only Python, and a slow one.

A test's tier follows from its folder and from what it uses. The markers `slow` and `quick` are for exceptions.
"""

import inspect
from types import CodeType

SLOW_FOLDER = "end_to_end"
SLOW_FIXTURES = {"browser", "model_folder", "postgres"}
SLOW_MODULES = {f"support.{name}" for name in ("claude_code", "headless", "node", "openclaw", "opencode", "postgres")}
"""These modules run programs that `make test` does not install."""


def is_slow(test):
    """Return whether a collected test belongs to the slow tier."""
    parameters = test.callspec.params if hasattr(test, "callspec") else {}
    if test.get_closest_marker("slow") or parameters.get("database_url") == "postgresql":
        return True
    if SLOW_FIXTURES.intersection(test.fixturenames) or SLOW_MODULES & _modules_used(test):
        return True
    return SLOW_FOLDER in test.path.parent.parts[-2:] and not test.get_closest_marker("quick")


def _modules_used(test):
    """Return the modules whose functions and classes are named by a test or by its helpers and fixtures."""
    defined = vars(test.module)
    waiting, seen, modules = {test.originalname, *test.fixturenames}, set(), set()
    while waiting:
        seen.add(name := waiting.pop())
        value = inspect.unwrap(defined.get(name))
        if inspect.isfunction(value) or inspect.isclass(value):
            modules.add(value.__module__)
            if value.__module__ == test.module.__name__:
                waiting |= _names_in(value) - seen
    return modules


def _names_in(value):
    """Return the names that a function, a class's methods or a piece of compiled code refers to."""
    if inspect.isclass(value):
        return {name for member in vars(value).values() for name in _names_in(member)}
    if inspect.isfunction(value):
        return _names_in(value.__code__)
    if isinstance(value, CodeType):
        return {*value.co_names, *(name for constant in value.co_consts for name in _names_in(constant))}
    return set()
