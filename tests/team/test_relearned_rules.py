"""A rule that two sessions stated stays with the team when the first is forgotten."""

import pytest
from support.team import rows_of

FIRST, SECOND = "Never push to main!", "Please never push to main."


@pytest.mark.parametrize("level", ["memories", "sessions"])
def test_teammates_get_it_in_the_words_of_the_session_that_remains(team, level):
    alice, bob = team.machine("alice", level), team.machine("bob")
    for key, text in (("a", FIRST), ("b", SECOND)):
        chat = alice.chat(key)
        chat.prompt(text)
        chat.reply()
        team.sync()
    assert bob.found("push", kinds="memory") == [FIRST]
    alice.forget(session=alice.session("a"))
    team.sync()
    assert alice.found("push", kinds="memory") == bob.found("push", kinds="memory") == [SECOND]
    assert FIRST not in rows_of(team.server)
