import pytest

from holdover.analysis.commands import checks, endings, purpose
from holdover.analysis.commands.result import result_of
from holdover.events import ToolCall


def result(line, output="", outcome="ok", cwd="/shop", exit_code=None):
    return result_of(ToolCall("Bash", "run", outcome, (), {"command": line}, output, exit_code), cwd)


def test_only_the_lines_that_show_files_are_searched_for_them():
    command = "sed -n '1,9p' a.go\ngit diff main...HEAD\ncat \\\n b.go"
    assert purpose.files_shown(command, "/shop") == ["/shop/a.go", "/shop/b.go"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [("git ls-files | rg -n '(a|b)$'", True), ("make test | grep FAIL", False), ("ps | grep a && ./deploy", False)],
)
def test_a_filter_that_finds_nothing_is_no_failure(command, expected):
    assert purpose.is_probe(command) == expected


def test_a_check_is_the_same_under_env():
    assert checks.covers("env GOCACHE=/tmp/go go test ./...", "go test ./...")


def test_a_result_has_its_folder_its_checks_and_its_telling_line():
    found = result("cd api && ruff check && pytest -q 2>&1 | tail", "FAILED t.py::test_tax\n1 failed in 0.1s")
    assert (found.verdict, found.folder) == ("failed", "/shop/api")
    assert (found.checks, found.line) == (("ruff check", "pytest -q"), "FAILED t.py::test_tax")


@pytest.mark.parametrize(
    ("line", "outcome", "verdict", "rule"),
    [
        ("pytest", "ok", "passed", "exit-status"),
        ("pytest", "failed", "failed", "exit-status"),
        ("pytest", "rejected", "unknown", "rejected"),
        ("pytest", "unknown", "unknown", "no-result"),
        ("pytest | grep -c PASSED", "ok", "unknown", "behind-a-filter"),
        ("pytest || true", "ok", "unknown", "status-hidden"),
    ],
)
def test_a_result_names_the_rule_that_decided(line, outcome, verdict, rule):
    found = result(line, "3", outcome)
    assert (found.verdict, found.rule) == (verdict, rule)


def test_a_chain_of_checks_is_over_once_each_part_has_passed():
    left = endings.left_after(result("make lint"), result("make lint && make test", outcome="failed"))
    assert left.failing_checks == ("make test",)
    assert endings.left_after(result("make test"), left) is None


@pytest.mark.parametrize(
    ("line", "output", "outcome", "verdict"),
    [
        ("npm test", "Tests: 1 failed, 1 total", "ok", "failed"),
        ("make test && echo yes || echo no", "no", "ok", "failed"),
        ("make test && echo yes || echo no", "yes", "ok", "passed"),
        ('make test | tail -1; echo "exit $?"', "exit 0", "ok", "unknown"),
        ("tsc --noEmit | head", "", "ok", "passed"),
        ("tsc --noEmit 2>/dev/null | head", "", "ok", "unknown"),
        ("tsc --noEmit | grep error", "", "failed", "unknown"),
        ("tsc | tail; jest | tail", "a.ts(1,1): error TS2322: x\nTests: 2 passed, 2 total", "ok", "failed"),
        ("pytest | tail", "[output expired]", "ok", "unknown"),
        ("grep tax cart.py", "", "failed", "unknown"),
        ("grep tax */a.py", "(eval):1: no matches found: */a.py", "ok", "failed"),
        ("pytest", "[Request interrupted by user for tool use]\n1 passed", "failed", "unknown"),
        ("cat a.py; grep tax b.py", "x = 1", "failed", "unknown"),
        ("pytest; git status | grep cart", "4 passed in 0.1s", "failed", "passed"),
        ("pytest", "Sibling tool call errored", "failed", "unknown"),
        ("git push 2>&1 | tail", "error: failed to push some refs", "ok", "failed"),
        ("git show HEAD:a 2>&1 | head", "fatal: path 'a' does not exist in 'HEAD'", "ok", "failed"),
        ("cat build.log | tail", "error: could not compile `shop`", "ok", "passed"),
        ("docker compose exec app pytest | tail", "1 failed in 0.1s", "ok", "failed"),
    ],
)
def test_a_hidden_exit_status_is_read_from_the_output_or_stays_unknown(line, output, outcome, verdict):
    assert result(line, output, outcome).verdict == verdict


@pytest.mark.parametrize(
    ("line", "output", "verdict"),
    [
        (
            'for i in 1 2; do out=$(bun test 2>&1); echo "$out" | grep fail; done',
            "(fail) cart > rounds [2ms]",
            "failed",
        ),
        ('for i in 1 2; do out=$(pytest -q); echo "run $i"; done', "run 1\nrun 2", "unknown"),
        ("head=$(git rev-parse HEAD); echo $head", "1a2b3c4", "passed"),
        ("tmux capture-pane -t work:1 -p 2>&1 | tail -25", "can't find pane: 1", "failed"),
    ],
)
def test_a_status_that_a_variable_or_a_pipe_swallows_is_no_pass(line, output, verdict):
    assert result(line, output).verdict == verdict


@pytest.mark.parametrize(
    ("line", "output", "verdict"),
    [
        ("./migrate.py || true", "", "unknown"),
        ("./migrate.py || :", "KeyError: 'id'", "failed"),
        ("./migrate.py | tail -3 || true", "KeyError: 'id'", "failed"),
        ("./migrate.py && echo ok || true", "", "unknown"),
        ("./migrate.py && echo ok || true", "ok", "passed"),
        ("./migrate.py || echo skipped", "3 rows", "passed"),
        ("./migrate.py || echo skipped", "skipped", "unknown"),
        ("./migrate.py || echo skipped", "KeyError: 'id'\nskipped", "failed"),
        ('./migrate.py; echo "exit $?"', "exit 2", "failed"),
        ('./migrate.py; echo "exit $?"', "exit 0", "passed"),
        ("./migrate.py; echo done", "KeyError: 'id'\ndone", "failed"),
        ("./migrate.py; echo done", "done", "passed"),
        ("git merge main || true", "Automatic merge failed; fix conflicts and then commit the result.", "unknown"),
        ("cat .npmrc 2>/dev/null || echo none", "none", "unknown"),
        ("cat build.log || true", "KeyError: 'id'", "passed"),
    ],
)
def test_a_command_that_is_no_check_does_not_pass_by_what_covers_its_status(line, output, verdict):
    assert result(line, output).verdict == verdict
