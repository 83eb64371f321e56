"""Prepares a command's output for the rules that read it, which are matched against one line at a time."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from holdover.analysis.rules import Rule

TASK_PREFIX = Rule(
    "task-prefix",
    r"^(?:\[stderr\] )?(?:\[(?!(?:error|warn|info|debug|success)\])[a-z][\w:/-]*\]|@?[a-z][\w./-]*:[a-z][a-z:-]*:"
    r"|(?!cargo |go )[@a-z][\w./-]* (?:test|lint|build|check|type-?check)[\w:-]*:)(?: |$)",
    ("[test:ci] ok shop", "@shop/cli:test: 2 pass", "packages/api test: 2 pass"),
    ("[ERROR] Tests run: 1", "[warn] a.js", "a.py:2: error: x", "[main 1a2b3c4] Round", "make[1]: Leaving"),
)

HARNESS_REMARK = Rule(
    "harness-remark", r"^Shell cwd was reset to ", ("Shell cwd was reset to /shop",), ("Shell: bash",)
)

_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_LINE_CHARS = 400


@lru_cache(16)
def lines_of(output: str) -> tuple[str, ...]:
    """Return the lines that are not empty, with single spaces, and without colours or a task runner's prefixes."""
    spaced = (" ".join(line[:_LINE_CHARS].split()) for line in _COLOUR.sub("", output).splitlines())
    lines = [bare for line in spaced if (bare := TASK_PREFIX.regex.sub("", line))]
    return tuple(lines[:-1] if lines and HARNESS_REMARK.matches(lines[-1]) else lines)


class LineRules:
    """Rules that each start with `^` and have no global flag, so that one pass over an output can try them all."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules

    @cached_property
    def _any(self) -> re.Pattern[str]:
        return re.compile("|".join(f"(?:{rule.pattern})" for rule in self._rules))

    def matches(self, line: str) -> bool:
        """Return whether any of the rules applies to the line."""
        return self._any.match(line) is not None

    def find(self, lines: Sequence[str]) -> Iterator[tuple[int, Rule]]:
        """Yield the index of each line that a rule applies to, with the first such rule."""
        for index, line in enumerate(lines):
            if self._any.match(line):
                yield index, next(rule for rule in self._rules if rule.matches(line))
