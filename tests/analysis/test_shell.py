import pytest

from holdover.analysis.commands import shell


def test_only_the_lines_that_show_files_are_searched_for_them():
    command = "sed -n '1,9p' a.go\ngit diff main...HEAD\ncat \\\n b.go"
    assert shell.files_shown(command, "/shop") == ["/shop/a.go", "/shop/b.go"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [("git ls-files | rg -n '(a|b)$'", True), ("make test | grep FAIL", False), ("ps | grep a && ./deploy", False)],
)
def test_a_filter_that_finds_nothing_is_no_failure(command, expected):
    assert shell.is_probe(command) == expected


def test_a_check_is_the_same_under_env():
    assert shell.covers("env GOCACHE=/tmp/go go test ./...", "go test ./...")
