from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holdover.analysis.commands import git
from holdover.analysis.commands.parse import absolute_folder, normalize_command, parse


def joined(line):
    return [(command.bare, command.followed_by) for command in parse(line)]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a && b 2>&1 | c || d; e &", [("a", "&&"), ("b", "|"), ("c", "||"), ("d", ";"), ("e", "&")]),
        ("a | b | c\nd x\ne y 2>&1 | f\n", [("a", "|"), ("b", "|"), ("c", ";"), ("d x", ";"), ("e y", "|"), ("f", "")]),
        ("a &&\n  b \\\n  c # && d", [("a", "&&"), ("b c", "")]),
        ("grep 'a && b' \"c | d\" $(e; f)", [("grep a && b c | d $(e; f)", "")]),
        ("(a && b) 2>&1 | c", [("a", "&&"), ("b", "|"), ("c", "")]),
        ("cat <<EOF > f && b\nc; d\nEOF\ne", [("cat", "&&"), ("b", ";"), ("e", "")]),
        ("bash -lc 'a && b' | c", [("a", "&&"), ("b", "|"), ("c", "")]),
        ("echo '测试 é' && b", [("echo 测试 é", "&&"), ("b", "")]),
        ("", []),
    ],
)
def test_a_line_is_split_where_the_shell_would_split_it(line, expected):
    assert joined(line) == expected


@pytest.mark.parametrize(
    ("line", "wrappers", "words"),
    [
        ("CI=1 timeout -s KILL 60 uv run pytest -q", "CI=1 timeout -s KILL 60 uv run", "pytest -q"),
        ("env A='b c' .venv/bin/python -B -m mypy", "env A=b c .venv/bin/python -B -m", "mypy"),
        ("rtk bun test", "rtk", "bun test"),
        ("uv sync", "", "uv sync"),
        ("env", "", "env"),
        ("export A=1", "", "export A=1"),
    ],
)
def test_wrappers_are_kept_apart_from_the_program(line, wrappers, words):
    (command,) = parse(line)
    assert (" ".join(command.wrappers), " ".join(command.words)) == (wrappers, words)


def test_each_command_has_the_folder_that_it_runs_in():
    commands = parse("a; cd 'my api' && b && (cd ../web && c) && d; cd /srv\ne")
    folders = [absolute_folder(command.folder, "/shop") for command in commands if command.program != "cd"]
    assert folders == ["/shop", "/shop/my api", "/shop/web", "/shop/my api", "/srv"]


def test_redirections_are_not_words():
    (command,) = parse("sort < in.txt 2>/dev/null -r > out.txt")
    assert (command.words, command.stdin, command.writes) == (("sort", "-r"), "in.txt", ("out.txt",))


def test_commands_in_loops_and_conditions_are_marked():
    commands = parse("for f in a b; do x $f; done && y; if p; then q; fi; ! r")
    assert [command.program for command in commands if not command.is_in_block] == ["y"]


@pytest.mark.parametrize(
    ("line", "normal"),
    [
        ("cd api && pytest  -q 2>&1 | tail -n 20 | head", "pytest -q"),
        ("pytest | tail -f log", "pytest | tail -f log"),
        ("echo 'a | tail'", "echo 'a | tail'"),
        ("cd api", "cd api"),
    ],
)
def test_the_normal_form_leaves_out_where_a_command_starts_and_how_its_output_is_cut(line, normal):
    assert normalize_command(line) == normal


@pytest.mark.parametrize(
    "line",
    [
        'git commit -m "Don\'t floor" -m Why',
        "git -C shop commit -am \"$(cat <<'EOF'\nDon't floor\n\nWhy\nEOF\n)\" && git push",
        "git commit -F - <<EOF\nDon't floor\n\nWhy\nEOF",
    ],
)
def test_a_commit_message_is_read_however_it_is_given(line):
    assert git.commit_message(line) == "Don't floor\n\nWhy"


PIECES = [
    "a",
    " ",
    "\n",
    "|",
    "&&",
    ";",
    "(",
    ")",
    "$(",
    "`",
    "'",
    '"',
    "<<E",
    "E",
    ">",
    "2>&1",
    "\\",
    "{",
    "\U0010ffff",
]
PIECES += ["\ud800", "\0", "cd ", "bash -c ", "| tail", "for ", "done", "#", "A=", "timeout -s "]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_can_be_parsed(line):
    assert all(0 <= command.span[0] <= command.span[1] <= len(line) for command in parse(line))
    assert len(normalize_command(line)) <= len(line)


@pytest.mark.parametrize("piece", ["(", "$(", '"$(', "a|", "a && ", "cat <<a ", "${", "a=(", "bash -c ", "{\U0010ffff"])
def test_a_huge_or_deeply_nested_line_is_read_only_in_part(piece):
    assert parse("make test; " + piece * 200_000)[0].words == ("make", "test")


def test_lines_can_be_parsed_in_several_threads():
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(joined, (f"a{n} | b" for n in range(200))))
    assert found == [[(f"a{n}", "|"), ("b", "")] for n in range(200)]
