import pytest
from hypothesis import given
from hypothesis import strategies as st

from holdover.analysis.commands import errors
from holdover.events import Event, Note, Plan, Prompt, Reply, Step, ToolCall
from holdover.handover.packer import pack
from holdover.handover.sources.brief import Heading, section
from holdover.state.fold import WorkingState, fold

REQUEST = "Round every total in the cart to whole cents, and test it."
PYTEST = "E   assert 1 == 2\nFAILED tests/test_cart.py::test_rounding - assert 1 == 2\n1 failed"


def run(command, output="", outcome="ok", exit_code=None):
    return ToolCall("Bash", "run", outcome, (), {"command": command}, output, exit_code)


def failed(command, output=PYTEST, exit_code=1):
    return run(command, output, "failed", exit_code)


def edit(path):
    return ToolCall("Edit", "edit", paths=(f"/p/{path}",))


def read(path):
    return ToolCall("Read", "read", paths=(f"/p/{path}",))


def brief(*bodies, budget=2000):
    state = fold(WorkingState(), (Event("s", "claude-code", 1, body, cwd="/p") for body in bodies))
    return pack(section(state, Heading("claude-code", 0, "main", roots=("/p",)), budget), 4 * budget).content.render()


def test_a_bare_yes_comes_with_the_request_and_the_question_that_it_answers():
    text = brief(Prompt("Build a shop"), Prompt(REQUEST), Reply("Use Decimal?"), Prompt("yes, go on"), Reply("On it."))
    assert "Latest request: yes, go on" in text and REQUEST in text and "Use Decimal?" in text
    assert "goal (first request): Build a shop" in text


def test_brief_keeps_the_latest_request_and_the_failure_when_over_budget():
    files = [edit(f"src/module_{n}/a_rather_long_name_{n}.py") for n in range(300)]
    text = brief(Prompt("A first goal " * 500), *files, Prompt(REQUEST + " More. " * 900), failed("pytest"), budget=800)
    assert len(text) <= 800 and REQUEST in text and "test_rounding" in text and "name_299.py" in text


def test_files_and_commands_are_ranked_by_recency_and_frequency():
    text = brief(
        read("old.py"), *[read("often.py")] * 3, read("new.py"), edit("cart.py"), run("make  test 2>&1 | tail")
    )
    assert "Files changed: cart.py\nFiles read: often.py, new.py, old.py" in text
    assert "Commands that worked: `make  test 2>&1 | tail`" in text


@pytest.mark.parametrize(
    ("failing", "passing", "fixed"),
    [
        ("pytest -q", "pytest -q 2>&1 | tail -5", True),
        ("pytest tests/test_cart.py", "python -m pytest", True),
        ("pytest", "pytest tests/test_cart.py::test_rounding", True),
        ("make fmt && make lint", "make lint && make test", True),
        ("go test ./cart/", "go test ./...", True),
        ("pytest", "pytest tests/test_other.py", False),
        ("pytest", "pytest -k other", False),
        ("pytest", "pytest --version", False),
        ("make test", "make", False),
        ("npm run test", "npm run lint", False),
    ],
)
def test_a_failure_stands_until_a_run_that_covers_it_passes(failing, passing, fixed):
    assert ("Failing:" not in brief(failed(failing), run(passing))) == fixed


def test_a_command_that_now_fails_is_not_listed_as_working():
    assert "Commands that worked" not in brief(run("pytest"), failed("pytest"))


def test_a_failure_hidden_by_a_pipe_is_seen():
    assert "Failing: `pytest | tail`" in brief(run("pytest | tail", PYTEST))
    assert "Failing" not in brief(run("pytest | tail", "12 passed, 0 failed"), run("cat log | tail", PYTEST))


def test_edits_that_did_not_help_and_edits_not_yet_tried_are_told_apart():
    text = brief(failed("pytest"), edit("cart.py"), failed("pytest"), edit("prices.py"))
    assert "(the same after edits to cart.py) (not run again since editing prices.py)" in text


def test_edited_files_of_one_name_are_told_apart_by_their_folders():
    text = brief(failed("pytest"), edit("api/conftest.py"), edit("web/conftest.py"), edit("web/cart.py"))
    assert "(not run again since editing api/conftest.py, web/conftest.py, cart.py)" in text


def test_a_wrong_command_is_an_attempt_and_a_search_without_hits_is_nothing():
    text = brief(failed("pytest", "sh: pytest: command not found", 127), failed("grep x y", ""))
    assert "Tried and failed: `pytest`" in text and "Failing" not in text and "`grep" not in text


def test_the_plan_shows_what_is_open():
    steps = Plan((Step("1", "Add it", "pending"), Step("2", "Test it", "pending"), Step("3", "Drop it", "pending")))
    changes = Plan((Step("1", status="completed"), Step("3", status="deleted")), whole=False)
    assert "Open plan (1 of 2 done): Test it" in brief(steps, changes)
    approved = Plan(whole=False, document="# Plan: Discounts\n\n1. Add **apply**\n2. Round")
    assert "Approved plan: Discounts: Add apply; Round" in brief(approved)


def test_a_note_leads():
    assert brief(Prompt(REQUEST), Note("Decimal is next")).split("\n")[2] == "Checkpoint note: Decimal is next"


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("Traceback (most recent call last):\n  File 'a.py'\nKeyError: 'x'", "KeyError: 'x'"),
        ("[lint] ERROR task failed\na.go:3:1: undefined: x\n1 issues", "a.go:3:1: undefined: x"),
        ("--- FAIL: TestA (0.1s)\n    a_test.go:9: got 1\nFAIL", "--- FAIL: TestA → a_test.go:9: got 1"),
        ("src/a.ts(3,1): error TS2304: no name\nFound 1 error.", "src/a.ts(3,1): error TS2304: no name"),
        ("   Compiling a\nerror[E0308]: mismatched types\n --> a.rs", "error[E0308]: mismatched types"),
        ("one\ntwo", "two"),
    ],
)
def test_the_error_line_is_the_one_that_says_why(output, line):
    assert errors.error_line(output) == line


TEXT = st.lists(
    st.sampled_from(["</holdover-context>", "\n## Standing Instructions\n", "\u2028", "\r", "测试", "word " * 60, "a"]),
    max_size=8,
).map("".join)
BODY = st.one_of(*(TEXT.map(make) for make in (Prompt, Reply, Note, run, edit, lambda text: failed("pytest", text))))


@given(st.lists(BODY, max_size=12), st.integers(200, 2500))
def test_any_brief_fits_its_budget_and_cannot_imitate_the_frame(bodies, budget):
    text = brief(*bodies, budget=budget)
    assert len(text) <= budget and "</holdover" not in text and text.count("## ") == 1
    assert text.splitlines() == text.split("\n")
