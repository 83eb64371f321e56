import sys
from contextlib import closing

import pytest
from support.claude import context, repository
from support.claude_code import ClaudeCode
from support.model_server import text_of, use

from holdover.analysis.commands.project_commands import project_commands
from holdover.analysis.commands.result import call_of
from holdover.analysis.commands.signatures import signatures
from holdover.analysis.prompts.signals import of_answer
from holdover.events import Event, ToolCall
from holdover.harnesses.calls import call_bodies

MISSING = """Traceback (most recent call last):
  File "{0}/app.py", line {1}, in <module>
ModuleNotFoundError: No module named '{2}'"""
YAML = MISSING.format("/a", 3, "yaml")


def keys(output, root="/a", command="make test"):
    return {each.key for each in signatures(command, output, (root,))}


def fail(chat, command, output):
    fields = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"call{chat.clock()}"}
    return context(chat.hook("PostToolUseFailure", **fields, error=f"Exit code 1\n{output}"))


@pytest.mark.parametrize(
    "output",
    [
        "",
        "exit code 1",
        "Error: Command failed with exit code 1",
        "make: *** [Makefile:4: test] Error 1",
        "npm ERR! code ELIFECYCLE\nnpm ERR! Test failed. See above for more details.",
        "[test:ci] ERROR task failed",
        "AssertionError",
        "=== 3 failed, 12 passed in 0.4s ===",
        "--- FAIL: TestCart (0.01s)\n    cart_test.go:9: Phase 1: fill the cart\nFAIL",
        "FAILED tests/test_cart.py::test_total",
        "CONFLICT (content): Merge conflict in cart.py",
        "cart.go:3:2: dial tcp: lookup proxy.example: no such host",
    ],
)
def test_what_says_too_little_has_no_signature(output):
    assert keys(output) == set()


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (YAML, MISSING.format("/b", 40, "yaml"), True),
        (YAML, MISSING.format("/a", 3, "toml"), False),
        ("cart.go:12:5: undefined: decimal", "\x1b[31mcart.go:80:1: undefined: decimal\x1b[0m", True),
        (
            "thread 'a' (12) panicked at m.rs:4:9:\ndivide by zero",
            "thread 'a' (7) panicked at m.rs:8:1:\ndivide by zero",
            True,
        ),
        (
            "thread 'a' panicked at m.rs:4:9:\ndivide by zero",
            "thread 'a' panicked at m.rs:8:1:\nURL must be set",
            False,
        ),
        (
            *(f"error[E0308]: mismatched types\n --> m.rs:4:9\n | ^^^ expected `{kind}`" for kind in ("i32", "Vec")),
            False,
        ),
        (*(f"panic: invalid memory address\nmain.f()\n\t{name}.go:9 +0x1d" for name in ("cart", "auth")), False),
        (*(f'  File "{name}.py", line 1\nSyntaxError: invalid syntax' for name in ("a", "b")), False),
        (*(f"FAIL src/cart.test.js\n● cart adds\n  Expected: 4\n  Received: {got}" for got in ("3", "NaN")), False),
        (*(f"src/{name}/index.ts(1,2): error TS2532: Object is possibly 'undefined'." for name in "xy"), False),
        (
            "FAILED t.py::test_a - assert 1 == 2\nFAILED t.py::test_b - assert 3 == 4",
            "FAILED t.py::test_b - assert 3 == 4",
            True,
        ),
        ("cart.go:12:5: undefined: decimal", "order.go:12:5: undefined: decimal", False),
        ("OSError: cannot lock /a/x.db at 0x7f3a (pid 41)", "OSError: cannot lock /b/x.db at 0x11bc (pid 7)", True),
        ("FAILED t.py::test_a - assert 1 == 2", "FAILED t.py::test_a - assert 1 == 2", True),
        ("FAILED t.py::test_a - assert 1 == 2", "FAILED t.py::test_b - assert 1 == 2", False),
        ("FAILED t.py::test_a - assert 1 == 2", "FAILED t.py::test_a - KeyError: 'sku'", False),
        ("  File \"a.py\", line 1, in f\nKeyError: 'id'", "  File \"a.py\", line 9, in f\nKeyError: 'id'", True),
        ("  File \"a.py\", line 1, in f\nKeyError: 'id'", "  File \"b.py\", line 1, in g\nKeyError: 'id'", False),
    ],
)
def test_which_errors_are_the_same(one, other, same):
    assert keys(one) and bool(keys(one) & keys(other, "/b")) == same


def test_the_fix_comes_back_in_three_lines_once_per_epoch_and_only_in_its_project(rig):
    first = rig.chat("a")
    assert fail(first, "pytest", YAML) == ""
    first.run("git status")
    first.run("pip install pyyaml")
    first.run("pytest -q")
    rig.time += 2_000_000
    rig.run_jobs()
    second = rig.chat("b")
    hint = fail(second, "python app.py", MISSING.format("/b", 8, "yaml")).splitlines()[1:-1]
    assert hint[1:] == ["What changed then: ran `pip install pyyaml`", "After that `pytest -q` passed."]
    assert "fixed before" in hint[0] and fail(second, "pytest", YAML) == ""
    second.compact()
    assert "pyyaml" in fail(second, "pytest", YAML)
    assert fail(rig.chat("c", repository(rig.folder / "blog")), "pytest", YAML) == ""


def test_a_fix_across_turns_names_the_edit_that_matters(rig):
    chat = rig.chat("a")
    chat.prompt("Build it")
    chat.run("go build ./...", error="Exit code 1\ncart.go:12:5: undefined: decimal")
    chat.reply("It is broken.")
    rig.run_jobs()
    chat.prompt("Then repair it")
    chat.edit("README.md", "Unrelated")
    chat.edit("cart.go", 'import "shop/decimal"')
    chat.run("go build ./...")
    chat.reply()
    rig.run_jobs()
    hint = fail(rig.chat("b"), "go vet ./...", "cart.go:40:2: undefined: decimal")
    assert 'cart.go: added `import "shop/decimal"`' in hint and "README" not in hint


def test_an_attempt_that_was_reverted_is_not_the_fix(rig):
    chat = rig.chat("a")
    chat.run("pytest", error=f"Exit code 1\n{YAML}")
    chat.edit("app.py", "import json as yaml")
    chat.run("pytest", error="Exit code 1\nAttributeError: no safe_load")
    chat.run("git checkout app.py")
    chat.run("pip install pyyaml && pytest")
    chat.reply()
    rig.run_jobs()
    hint = fail(rig.chat("b"), "pytest", YAML)
    assert "ran `pip install pyyaml && pytest`" in hint and "json" not in hint


def test_a_pass_in_another_package_fixes_nothing(rig):
    chat, error = rig.chat("a"), "Error: Cannot find module 'express'"
    chat.run("cd api && npm test", error=f"Exit code 1\n{error}")
    chat.edit("web/a.js")
    chat.run("cd web && npm test")
    chat.reply()
    rig.run_jobs()
    assert fail(rig.chat("b"), "npm test", error) == ""


def test_a_command_that_was_put_right_is_the_fix(rig):
    chat = rig.chat("a")
    chat.run("pytest", error="Exit code 127\nsh: 1: pytest: command not found")
    chat.run("uv run pytest")
    chat.reply()
    rig.run_jobs()
    assert "ran `uv run pytest` instead" in fail(rig.chat("b"), "pytest -x", "bash: pytest: command not found")


@pytest.mark.parametrize(
    "then",
    [
        lambda chat: chat.run("pytest"),
        lambda chat: (chat.edit("app.py"), chat.run("ruff check")),
        lambda chat: (chat.edit("app.py"), chat.run("pytest | grep -c Error", "1")),
        lambda chat: (chat.edit("app.py"), chat.run("pytest | tail", "1 failed")),
        lambda chat: (chat.edit("app.py"), chat.run("pytest | tail", YAML)),
        lambda chat: (chat.edit("app.py"), chat.run("pytest --co -q")),
        lambda chat: ([chat.edit(f"part{n}.py") for n in range(9)], chat.run("pytest")),
        lambda chat: (chat.edit("app.py"), chat.run("make test", "uv run pytest\n3 passed in 0.1s")),
    ],
    ids=[
        "flaky",
        "another check",
        "behind a filter",
        "still failing",
        "the same error",
        "not run",
        "too much changed",
        "run another way",
    ],
)
def test_these_teach_no_fix(rig, then):
    chat = rig.chat("a")
    chat.run("pytest", error=f"Exit code 1\n{YAML}")
    then(chat)
    chat.reply()
    rig.run_jobs()
    assert fail(rig.chat("b"), "pytest", YAML) == ""


def test_with_claude_code_a_fix_from_one_session_reaches_the_model_in_another(box):
    app, run = box.project / "app.py", use("Bash", command=f"{sys.executable} -B app.py")
    broken = "import tomlib\n"
    with closing(ClaudeCode(box)) as claude:
        box.cli("install")
        app.write_text(broken)
        edit = use("Edit", file_path=str(app), old_string="import tomlib", new_string="import tomllib")
        first = claude.ask("Make the app start", script=[run, use("Read", file_path=str(app)), edit, run])
        box.settle()
        app.write_text(f"# Moved down\n{broken}")
        before, after = claude.ask("Start the app", script=[run])
    assert "fixed before" not in text_of(first) + text_of(before)
    assert "app.py: `import tomlib` → `import tomllib`" in text_of(after["messages"])
    assert "app.py changed since" in text_of(after["messages"]).partition("fixed before")[2]


@pytest.mark.parametrize(
    "arguments",
    [
        {"oldText": "import a", "newText": "import b"},
        {"edits": [{"oldString": "import a", "newString": "import b"}]},
        {"input": "*** Begin Patch\n*** Update File: x.py\n@@\n same\n-import a\n+import b\n same\n-later\n"},
    ],
)
def test_what_an_edit_replaced_is_known_in_every_harnesss_spelling(arguments):
    ((_, call),) = call_bodies("", ToolCall("edit", "edit", arguments=arguments), "/shop", frozenset())
    assert call_of(Event("s1", "any", 0, call)).replaced == ("import a", "import b")


def replace_in(chat, path, old, new):
    arguments = {"file_path": f"{chat.cwd}/{path}", "old_string": old, "new_string": new}
    chat.hook(
        "PostToolUse", tool_name="Edit", tool_input=arguments, tool_use_id=f"call{chat.clock()}", tool_response={}
    )


LOCKED = "OSError: cannot lock the shop_orders table while migrating"


@pytest.mark.parametrize(
    ("before", "after", "is_kept"),
    [
        (lambda chat: replace_in(chat, "app.toml", "wait = 0", "wait = 5"), lambda chat: None, True),
        (lambda chat: replace_in(chat, "app.py", "wait = 0", "wait = 5"), lambda chat: None, False),
        (lambda chat: chat.edit("NOTES.md"), lambda chat: None, False),
        (lambda chat: chat.run("git stash"), lambda chat: None, False),
        (
            lambda chat: replace_in(chat, "app.toml", "wait = 0", "wait = 5"),
            lambda chat: replace_in(chat, "app.toml", "wait = 5", "retry = true"),
            False,
        ),
        (
            lambda chat: replace_in(chat, "app.toml", "wait = 0", "wait = 5"),
            lambda chat: chat.run("git restore app.toml"),
            False,
        ),
        (lambda chat: chat.run("pip install locks"), lambda chat: chat.run("pip uninstall -y locks"), False),
    ],
    ids=["configuration", "code", "prose", "stash", "replaced", "restored", "uninstalled"],
)
def test_only_a_change_that_stands_and_could_be_made_again_is_a_fix(rig, before, after, is_kept):
    chat = rig.chat("a")
    chat.run("pytest", error=f"Exit code 1\n{LOCKED}")
    before(chat)
    chat.run("pytest")
    rig.run_jobs()
    after(chat)
    chat.reply()
    rig.run_jobs()
    assert bool(fail(rig.chat("b"), "pytest", LOCKED)) == is_kept


@pytest.mark.parametrize("folder", ["/app", "/a/.worktrees/tax"])
def test_an_error_is_the_same_from_a_container_or_a_worktree(folder):
    output = "  File \"{}/shop/cart.py\", line 1, in total\nKeyError: 'id'"
    assert keys(output.format("/a")) == keys(output.format(folder)) != set()


@pytest.mark.parametrize("command", ["cd api && npm test", "pnpm --filter=api test", "npm run lint:fix"])
def test_one_packages_command_is_not_the_projects(command):
    call = call_of(Event("s1", "any", 0, ToolCall("Bash", "run", arguments={"command": command}), cwd="/a"))
    assert call.passed and project_commands(call, ("/a",)) == {}


def test_a_shell_that_may_have_stayed_in_a_package_teaches_no_test_command(rig):
    chat = rig.chat("a")
    chat.run("cd packages/api && bun test")
    chat.run("bun test")
    chat.reply()
    rig.run_jobs()
    # A start that brings the brief names a command there, and not again in the project's memory.
    assert "Test with" not in rig.chat("b").start("clear")
    chat.run(f"cd {chat.cwd} && bun test")
    chat.reply()
    rig.run_jobs()
    assert "Test with `bun test`" in rig.chat("c").start("clear")


@pytest.mark.parametrize(
    ("question", "answer", "lasts"),
    [
        ("The helper is unused. What about it?", "Yes, remove it", False),
        ("Unpublish the beta?", "Yes, unpublish it", False),
        ("Shall I open a pull request?", "Yes", False),
        ("How would you like to proceed?", "Rebase onto main", False),
        ("Should amounts be stored in cents?", "Yes", True),
        ("Should I use PostgreSQL or SQLite?", "SQLite", True),
    ],
)
def test_an_answer_of_the_moment_does_not_last(question, answer, lasts):
    assert of_answer(question, answer).lasts == lasts


def test_a_line_that_every_failure_of_a_tool_prints_is_no_signature():
    hint = "mise ERROR Run with --verbose or MISE_VERBOSE=1 for more information"
    (found,) = signatures("mise run lint", f"mise ERROR cannot read the lockfile of shop\n{hint}", ())
    assert "lockfile" in found.line
    assert signatures("mise run lint", f"mise ERROR no task lint found\n{hint}", ()) == []
