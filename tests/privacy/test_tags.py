import pytest
from hypothesis import given
from hypothesis import strategies as st

from holdover.privacy.tags import is_wholly_private, strip_tags


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>x</private> b", "a  b"),
        ("a <PRIVATE>x\ny</Private > b", "a  b"),
        ('a <private why="key">x</private> b', "a  b"),
        ("a <private>x <private>y</private> z</private> b", "a  b"),
        ("a <private>x", "a "),
        ("a <private>x</claude-mem-context> y", "a "),
        ("a <claude-mem-context>x</claude-mem-context> b", "a  b"),
        ("a <holdover-context>x</holdover-context> b", "a  b"),
        ("a </private> b", "a  b"),
        ("a <pri<private>x</private>vate>y</private> b", "a "),
        ("List<PrivateKey> keys; <private-key>", "List<PrivateKey> keys; <private-key>"),
    ],
)
def test_spans_are_removed(text, kept):
    assert strip_tags(text).text == kept


def test_more_than_a_hundred_spans_hide_the_rest():
    assert strip_tags("<private>x</private>a" * 100 + "end").text == "a" * 100 + "end"
    assert strip_tags("<private>x</private>a" * 101 + "end").text == "a" * 100


def test_only_a_private_span_makes_a_prompt_wholly_private():
    assert is_wholly_private(" <private>x</private>\n")
    assert is_wholly_private("<private>never closed")
    assert not is_wholly_private("<private>x</private> go")
    assert not is_wholly_private("<holdover-context>x</holdover-context>")


@given(st.lists(st.sampled_from(["<private>", "</private>", "<pri", "vate>", "<", "a", " ", "<holdover-context>"])))
def test_stripping_twice_changes_nothing_more(parts):
    once = strip_tags("".join(parts)).text
    assert strip_tags(once).text == once
    assert "<private>" not in once
