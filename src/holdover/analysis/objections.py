"""Tells whether the user has spoken against a command, so that a brief does not recommend it. In doubt they have."""

from collections.abc import Iterable

from holdover.analysis.commands.parse import parse
from holdover.analysis.prompts.stance import general_verbs, stance, subject_terms

# "Don't touch the tests" is no objection to running them.
_OF_RUNNING = {"us", "run"}


def is_objected_to(line: str, instructions: Iterable[str]) -> bool:
    """Return whether one of the user's instructions rules out a part of the line, by its program or its script."""
    bans = [ban for each in instructions if general_verbs(each) <= _OF_RUNNING for ban in stance(each).banned]
    if not bans:
        return False
    for command in parse(line):
        tools = set(subject_terms(" ".join([*command.wrappers[:1], command.program])))
        terms = tools.union(subject_terms(" ".join(word for word in command.words[1:4] if "/" not in word)))
        if command.preceded_by != "|" and any(ban[0] in tools or terms.issuperset(ban) for ban in bans):
            return True
    return False
