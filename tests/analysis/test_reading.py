"""A prompt is read once, and each judgement of a sentence names the rule that made it."""

import pytest

from holdover.analysis.prompts.reading import read_prompt
from holdover.events import Prompt
from holdover.text.sentences import split_sentences, unwrap
from holdover.text.words import stem, stem_prefix


def test_each_clause_and_signal_names_its_rule():
    task, bans, decision = read_prompt(
        Prompt("Fix the cart. Don't commit, never rebase. We chose Redis for job queues.")
    )
    assert [clause.rule for clause in task.clauses] == [""]
    assert [(clause.text, clause.rule) for clause in bans.clauses] == [
        ("Don't commit", "prohibition"),
        ("never rebase.", "prohibition"),
    ]
    assert (task.signal, bans.signal.rule, decision.signal.rule) == (None, "prohibition", "decision")


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("One. Two!  Three?", ["One.", "Two!", "Three?"]),
        ("Use sed, e.g. for this.\nThen stop", ["Use sed, e.g. for this.", "Then stop"]),
        ("Run git add . first; then cart.py", ["Run git add . first; then cart.py"]),
        ("不要修改。继续", ["不要修改。", "继续"]),
        (" \n", []),
    ],
)
def test_sentences_are_cut(text, sentences):
    assert split_sentences(text) == sentences


def test_wrapped_markdown_is_cut_at_its_statements():
    text = "- Lint before\n  you push; never force\n- Use tabs"
    assert split_sentences(unwrap(text), at_semicolons=True) == [
        "- Lint before   you push;",
        "never force",
        "- Use tabs",
    ]


def test_forms_of_a_word_share_a_stem_and_a_prefix_finds_them():
    assert stem("dependency") == stem("dependencies")
    assert [stem_prefix(word) for word in ("retry", "committing", "using")] == ["retr", "commit", "using"]
