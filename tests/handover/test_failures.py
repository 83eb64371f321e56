"""What the brief calls failing, and when that ends."""

import pytest

from holdover.analysis.commands.result import result_of
from holdover.events import DAY, Event, ToolCall
from holdover.forgetting import retention
from holdover.state.fold import WorkingState, fold

PYTEST = "FAILED tests/test_cart.py::test_tax - assert 899 == 900\n1 failed, 3 passed in 0.1s"
JEST = "FAIL src/cart.test.js\n  ● cart › rounds\n    expect(received).toBe(expected)\nTests: 1 failed, 1 total"
GO = "--- FAIL: TestTax (0.5s)\n    hooks.go:19: Hook output: error none\n    tax_test.go:4: expected 3, got 2\nFAIL"
GO_PACKAGE = f"{GO}\nFAIL\tshop/tax\t0.5s\nFAIL"
GO_OK = "ok  \tshop/tax\t0.4s\nok  \tshop/cmd\t0.1s"


def ran(command, output="", exit_code=0, cwd="/shop"):
    call = ToolCall("Bash", "run", "failed" if exit_code else "ok", (), {"command": command}, output, exit_code or None)
    return Event("s1", "any", 0, call, cwd=cwd)


def failures(*events):
    return [failure.command for failure in fold(WorkingState(), events).failures]


@pytest.mark.parametrize(
    ("failed", "output", "passed", "passing"),
    [
        ("go test ./tax/...", GO, "mise run test", f"[test] $ go test ./...\n{GO_OK}"),
        ("go test -run TestTax ./tax", GO_PACKAGE, "make test", GO_OK),
        ("make test", GO_PACKAGE, "go test ./tax", "ok  \tshop/tax\t0.4s"),
        ("pytest tests/test_cart.py -x", PYTEST, "make test", "uv run pytest -q\n4 passed in 0.1s"),
        ("pytest tests/test_cart.py", PYTEST, "just test", "4 passed in 0.1s"),
        ("make test", f"pytest -q\n{PYTEST}", "python -m pytest", "4 passed in 0.1s"),
        ("npx jest src/cart.test.js", JEST, "npm test", "> shop@1.0.0 test\n> jest\nTests: 2 passed, 2 total"),
        ("npm run test", JEST, "npm test 2>&1 | tail -5", "Tests: 2 passed, 2 total"),
        (
            "cd web && npm test",
            JEST,
            "pnpm -r test",
            "web test: Tests: 2 passed, 2 total\nweb test: PASS src/cart.test.js",
        ),
        ("cd api && pytest", PYTEST, "pytest", "9 passed in 0.1s"),
        ("mvn test -Dtest=CartTest", "Tests run: 1, Failures: 1", "./mvnw verify", "[INFO] BUILD SUCCESS"),
        ("make lint && make test", PYTEST, "make test", "4 passed in 0.1s"),
        ("make lint && make test", "Found 2 errors.", "make lint", ""),
        ("pytest", PYTEST, 'pytest > log 2>&1; echo "exit $?"', "exit 0"),
        ("pytest", PYTEST, "set -o pipefail; pytest | wc -l", "7"),
    ],
)
def test_a_failure_ends_when_the_same_tests_pass_under_another_command(failed, output, passed, passing):
    assert failures(ran(failed, output, 1), ran(passed, passing)) == []


@pytest.mark.parametrize(
    ("failed", "output", "passed", "passing"),
    [
        ("pytest -q", PYTEST, "cd /other && pytest -q", "4 passed"),
        ("pytest -q", PYTEST, "(cd ../other; pytest -q)", "4 passed"),
        ("pytest -q", PYTEST, "cd .worktrees/tax && pytest -q", "4 passed"),
        ("pytest -q", PYTEST, "cd plugins/small && pytest -q", "4 passed"),
        ("pytest -q", PYTEST, "uv run --directory ../other pytest -q", "4 passed"),
        ("pytest -q", PYTEST, "pytest -q /other", "4 passed"),
        ("make test", PYTEST, "make -C ../other test", "4 passed"),
        ("npm test", JEST, "npm --prefix ../other test", "Tests: 2 passed, 2 total"),
        ("cd web && npm test", JEST, "npm test", "Tests: 2 passed, 2 total"),
        ("pytest -q", PYTEST, "pytest -q | grep -c PASSED", "3"),
        ("pytest -q", PYTEST, "pytest -q | wc -l", "30"),
        ("pytest -q", PYTEST, "pytest -q > log; true", ""),
        ("pytest -q", PYTEST, "pytest -q &", ""),
        ("pytest -q", PYTEST, "pytest -q --deselect tests/test_cart.py::test_tax", "3 passed in 0.1s"),
        ("pytest -q", PYTEST, "make lint", "ruff check .\nAll checks passed!"),
        ("pytest -q", PYTEST, "npm test", "Tests: 2 passed, 2 total"),
        ("pytest -q", PYTEST, "make test", "pytest tests/unit\n2 passed in 0.1s"),
        ("pytest tests/integration", PYTEST, "make test", "2 passed in 0.1s"),
        ("go test ./...", GO_PACKAGE, "go test ./... | grep ok", "ok  \tshop/cmd\t0.1s"),
        ("go test ./tax", GO_PACKAGE, "go test", "ok  \tshop\t0.1s"),
        ("go test ./tax", GO_PACKAGE, "go test -run TestTax ./cmd", "ok  \tshop/cmd\t0.1s [no tests to run]"),
        ("go test -tags=integration ./tax", GO_PACKAGE, "mise run test", f"[test] $ go test ./...\n{GO_OK}"),
        ("go test ./tax", GO_PACKAGE, "mise run test", "[test] $ go test ./cmd\nok  \tshop/cmd\t0.1s"),
    ],
)
def test_a_failure_does_not_end_by_a_run_that_tells_nothing_of_it(failed, output, passed, passing):
    assert failures(ran(failed, output, 1), ran(passed, passing)) == [failed]


@pytest.mark.parametrize(
    ("wrong", "error", "right"),
    [
        ("pytest", "sh: pytest: command not found", "uv run pytest"),
        ("npm run tests", 'npm error Missing script: "tests"', "npm test"),
        ("npm test", "npm error enoent Could not read package.json", "cd web && npm test"),
        ("pytest test/cart.py", "ERROR: file or directory not found: test/cart.py", "pytest tests/test_cart.py"),
        ("python seed.py", "bash: python: command not found", "python3 seed.py"),
        ("gh pr view 7 --reviews", "unknown flag: --reviews", "gh pr view 7 --comments"),
        ("bun seed.ts", "error: Missing DATABASE_URL", "DATABASE_URL=x bun seed.ts"),
    ],
)
def test_a_wrong_command_is_over_once_its_corrected_form_has_run(wrong, error, right):
    assert failures(ran(wrong, error, 1), ran("git status"), ran("python3 other.py")) == [wrong]
    assert failures(ran(wrong, error, 1), ran(right)) == []


def test_a_corrected_command_that_finds_a_failure_takes_the_wrong_ones_place():
    wrong = ran("pytest", "sh: pytest: command not found", 127)
    assert failures(wrong, ran("uv run pytest", PYTEST, 1)) == ["uv run pytest"]


def test_a_failure_in_another_repository_does_not_hide_this_ones():
    assert len(failures(ran("pytest", PYTEST, 1), ran("cd /other && pytest", PYTEST, 1))) == 2


def test_a_check_that_passed_is_not_blamed_for_what_followed_it():
    (failure,) = fold(WorkingState(), [ran("pytest && git push", "4 passed in 0.1s\nfatal: no upstream", 128)]).failures
    assert (failure.checks, failure.error) == ((), "fatal: no upstream")


def start_in_background(chat, command):
    chat.tool("Bash", {"command": command}, {"stdout": "", "stderr": "", "backgroundTaskId": "b7"})
    return chat.sent[-1]["tool_use_id"]


def notification(call_id, status, ending):
    call = f"<tool-use-id>{call_id}</tool-use-id>" if call_id else ""
    summary = f'<summary>Background command "Expect exit code 0" {ending}</summary>'
    return f"<task-notification><task-id>b7</task-id>{call}<status>{status}</status>{summary}</task-notification>"


@pytest.mark.parametrize("source", ["hook", "transcript", "old transcript"])
@pytest.mark.parametrize(
    ("command", "status", "ending", "is_failing"),
    [
        ("pytest", "completed", "completed (exit code 0)", False),
        ("pytest | tail", "completed", "completed (exit code 0)", True),
        ("pytest", "killed", "was stopped", True),
    ],
)
def test_only_a_background_run_that_is_known_to_pass_ends_a_failure(rig, source, command, status, ending, is_failing):
    chat = rig.chat()
    chat.prompt("Fix the rounding of the tax")
    chat.run("pytest", error=f"Exit code 1\n{PYTEST}")
    call_id = start_in_background(chat, command)
    assert "test_tax" in rig.brief()
    if source == "hook":
        chat.hook("UserPromptSubmit", prompt=notification(call_id, status, ending))
    else:
        chat.row("user", notification(call_id if source == "transcript" else "", status, ending))
    rig.read(chat.path)
    assert ("Failing:" in rig.brief()) == is_failing


def test_a_background_run_that_fails_is_failing_and_gains_its_output_when_the_agent_fetches_it(rig):
    chat = rig.chat()
    chat.prompt("Run the suite")
    call_id = start_in_background(chat, "pytest")
    chat.prompt(notification(call_id, "failed", "failed with exit code 2"))
    assert "Failing: `pytest` → exit code 2" in rig.brief()
    task = {"task_id": "b7", "task_type": "local_bash", "status": "failed", "exitCode": 2, "output": PYTEST}
    chat.tool("TaskOutput", {"task_id": "b7"}, {"retrieval_status": "success", "task": task})
    rig.read(chat.path)
    assert "Failing: `pytest` → FAILED tests/test_cart.py::test_tax" in rig.brief()


def test_a_report_on_a_call_that_is_not_stored_adds_nothing(rig):
    chat = rig.chat()
    chat.prompt("Run the suite")
    chat.prompt(notification("toolu_gone", "failed", "failed with exit code 2"))
    rig.read(chat.path)
    assert rig.events(kind="tool_call") == []


@pytest.mark.parametrize(
    ("output", "verdict"),
    [("error: logged\n 2 pass\n 0 fail", "passed"), ("(fail) rounds\n 1 pass\n 1 fail", "failed"), ("Hm.", "unknown")],
)
def test_a_verdict_outlasts_the_expiry_of_its_output(rig, output, verdict):
    rig.chat().run("bun test | tail", output)
    with rig.services.database.write() as connection:
        retention.expire_some(connection, rig.clock() + DAY)
    (event,) = rig.events(kind="tool_call")
    assert event.body.output.endswith(retention.EXPIRED)
    assert result_of(event.body).verdict == verdict
