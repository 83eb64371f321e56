"""Each part of a prompt has an author."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from holdover.analysis.prompts.authorship import attribution, is_noise, parts_of, request_text
from holdover.analysis.prompts.reading import signals_in
from holdover.analysis.prompts.templates import arguments_for
from holdover.events import Prompt

FINDING = (
    "The readRows helper swallows the error of a short read, so a cut file looks like an empty one. "
    "This could hide data loss during the nightly import. Consider returning the error to the caller."
)


def authors(prompt):
    return [(part.author, part.text) for part in parts_of(Prompt(prompt) if isinstance(prompt, str) else prompt)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("<system_instruction>\nNever ask.\n</system_instruction>\n\n", ""),
        ("<team_guidelines>\nNever ask.\n</team_guidelines>\n", ""),
        ("", "\n<environment_details>Never ask.</environment_details>"),
        ("<rules>Never ask.</rules>\n<user_query>\n", "\n</user_query>"),
        ("# Context from my IDE setup:\n\n## Active selection:\nNever ask.\n\n## My request:\n", ""),
        ("Never ask.\n\n---\n\nUser request: ", ""),
    ],
)
def test_a_wrapper_is_neither_the_request_nor_a_rule(before, after):
    prompt = Prompt(f"{before}Always use tabs.{after}")
    assert request_text(prompt) == "Always use tabs."
    assert [signal.text for signal in signals_in(prompt)] == ["Always use tabs."]


@pytest.mark.parametrize(
    ("lead", "paste", "remark"),
    [
        ("It fails:", "\n```\nNever run as root\n```\n", "Why?"),
        ("still broken here: ", '{"level":"error","msg":"always retry"}', ""),
        (
            "I got this e-mail:",
            "\n\nHello team.\n\nIn all my projects, always use our mirror.\n\n",
            "what do you think",
        ),
        ("Here is the ticket:", "\n\nThe build is slow.\n\nYou can push to main now.", ""),
        ("", "Rows are lost\n\nHigh Severity\n\nNever trust the count.", ""),
        ("can you check: ", FINDING, " I am not sure."),
        ("fix ", "cart.py:1:9: avoid short names", ""),
        ("", "12:00:01 ERROR exit code 1. ", "Can you fix it?"),
    ],
)
def test_a_paste_is_set_apart_from_the_words_around_it(lead, paste, remark):
    expected = [("user", lead.strip()), ("pasted", paste.strip()), ("user", remark.strip())]
    assert authors(lead + paste + remark) == [part for part in expected if part[1]]


@pytest.mark.parametrize(
    "text",
    [
        "Fix the error message: make it shorter.",
        "<my-card>Total</my-card> is drawn twice",
        "[Image #1] the button is too dark",
        "#5 yes\n#6 no",
        "Why is <observed_from_primary_session> in my history?",
        '{"task_id":"b1"} comes back from the API, why?',
    ],
)
def test_what_only_looks_foreign_is_the_users(text):
    assert authors(text) == [("user", text)]


@pytest.mark.parametrize(
    ("prompt", "author", "words"),
    [
        (Prompt("Never run any tools.", sender="script"), "script", "from a script"),
        (Prompt("Never stop.", sender="harness"), "harness", "from the harness"),
        (Prompt('<teammate-message id="a">Never stop.</teammate-message>'), "agent", "from another agent"),
        (
            Prompt("## Goal\nAudit.\n## Limits\nNever edit.\n## Output\nA list."),
            "template",
            "from a template or document",
        ),
        (Prompt("Implement the following plan:\nNever edit.", own_words=False), "agent", ""),
    ],
)
def test_another_authors_prompt_is_attributed_and_teaches_nothing(prompt, author, words):
    assert (authors(prompt), attribution(prompt), signals_in(prompt)) == ([(author, prompt.text)], words, [])


def test_the_harnesss_bookkeeping_is_noise():
    assert is_noise(Prompt('{"task_id":"b1","task_type":"local_bash"}', "queued"))
    assert is_noise(Prompt("The user wants to clarify these questions.\n    Ask them.", "rejection"))


def test_a_templates_arguments_are_found():
    template = "---\ndescription: audit\n---\nAudit $1 against the design notes, and report to $OWNER.\n"
    assert arguments_for(template, "Audit the cart against the design notes, and report to Ana.") == ["the cart", "Ana"]
    assert arguments_for(template, "Audit the cart.") is None


PIECES = [
    "fix it",
    "the log:",
    "\n",
    "\n\n",
    "```",
    "<system_note>",
    "</system_note>",
    "12:00:01",
    "## My request:",
    " ",
]


@settings(derandomize=True, max_examples=200, database=None)
@given(st.lists(st.sampled_from([*PIECES, FINDING, "Why?", "x" * 21_000]), max_size=12))
def test_the_parts_hold_all_of_the_prompt_once_and_in_order(pieces):
    text = "".join(pieces)
    assert "".join("".join(part.text.split()) for part in parts_of(Prompt(text))) == "".join(text.split())
