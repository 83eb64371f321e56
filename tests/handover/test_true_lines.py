"""A hand-over says truly whose words it quotes, what an error was, and which branch the work is on."""

import pytest
from support.captures import rows, written

from holdover.analysis.commands.errors import error_line
from holdover.analysis.commands.head_moves import branch_entered
from holdover.analysis.prompts import authorship
from holdover.events import Prompt, ToolCall

IGNORED = "The following paths are ignored by one of your .gitignore files:"
SWITCHED = "From example.com:ann/shop\nSwitched to a new branch 'tax'"


def authors(text, **fields):
    return [part.author for part in authorship.parts_of(Prompt(text, **fields))]


@pytest.mark.parametrize(
    "text",
    [
        "note: auto strategy seems to work",
        "Fix the export.\nnote: it only fails on Mondays\nnote: the import is fine",
        "hint: look at the cache",
        "help: the build hangs",
        "warning: we never deploy from this branch",
    ],
)
def test_a_remark_under_a_label_is_the_users(text):
    assert authors(text) == ["user"]


@pytest.mark.parametrize(
    "text",
    [
        "error[E0308]: mismatched types\nnote: always use a reference here",
        "hint: Use -f if you really want to add them.\nhint: Never mind this message.",
        "warning: never call this from a thread",
        "rustc gives me this:\nnote: always use a reference here",
        "error: no such table\n\nnote: never edit this file",
    ],
)
def test_a_tools_note_is_pasted(text):
    assert authors(text)[-1] == "pasted"


@pytest.mark.parametrize("command", ["/simplify", "/commit-commands:commit-push-pr", "$review"])
def test_a_command_without_arguments_is_the_request_but_not_the_users_words(rig, command):
    assert authors(command) == ["template"]
    chat = rig.chat()
    chat.prompt("Round every total in the cart to whole cents, and test it.")
    chat.prompt(command)
    other = rig.chat("next")
    lines = f"{other.start()}\n{other.prompt('continue')}".splitlines()
    assert f"Latest request: {command}" in lines
    assert f"User: {command}" in lines


def test_arguments_a_path_and_an_answer_are_the_users_words():
    assert authors("/review the cart") == authors("/home/ann/shop") == authors("/health", via="answer") == ["user"]


def test_a_scripts_command_is_the_scripts():
    assert authors("/review", sender="script") == ["script"]


@pytest.mark.parametrize(
    ("output", "line"),
    [
        (f"{IGNORED}\n.cache\nhint: Use -f to add them.\n\n==> Configuring\nInstalled 6 hooks", f"{IGNORED} .cache"),
        ("Installed 6 hooks", ""),
        ("  > 3 │ let total = 0\n  i Safe fix: Use const", ""),
        ("Downloading the index\n3 files written", ""),
        ("Compiled without errors\nBuild complete.", ""),
        ("Installed 6 hooks\nAborted", "Aborted"),
        ("Installed 6 hooks\nSetup was not completed", "Setup was not completed"),
        ("Installed 6 hooks\nSpeicher voll", "Speicher voll"),
    ],
)
def test_a_line_of_success_or_progress_is_never_the_error(output, line):
    assert error_line(output) == line


def test_a_failure_that_printed_only_success_is_told_by_its_exit_code(rig):
    chat = rig.chat()
    chat.prompt("Set the repository up")
    chat.run("./setup.sh", error="Exit code 1\nInstalled 6 hooks")
    assert "Tried and failed: `./setup.sh` → exit code 1\n" in rig.brief()


@pytest.mark.parametrize(
    ("command", "cwd", "branch"),
    [
        ("gh pr checkout 12", "/shop", "tax"),
        ("git fetch && git switch tax", "/shop/src", "tax"),
        ("cd /tmp/trial && git checkout -b tax", "/shop", ""),
        ('cd "$TRIAL" && git checkout -b tax', "/shop", ""),
        ("git -C ../blog checkout -b tax", "/shop", ""),
        ("git checkout -b tax", "/shop-old", ""),
        ("cat checkout.log", "/shop", ""),
    ],
)
def test_only_a_switch_in_the_sessions_own_folder_counts(command, cwd, branch):
    assert branch_entered(ToolCall("Bash", "run", "ok", (), {"command": command}, SWITCHED), cwd, "/shop") == branch


def test_an_imported_rollout_is_on_the_branch_that_it_checked_out(rig):
    meta = rows("codex/rollout.jsonl")[0]
    meta["payload"]["git"] = {"branch": "main"}
    items = [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Try pull request 12"}]},
        {"type": "function_call", "name": "exec_command", "call_id": "c", "arguments": '{"cmd": "gh pr checkout 12"}'},
        {"type": "function_call_output", "call_id": "c", "output": f"Process exited with code 0\nOutput:\n{SWITCHED}"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "It is checked out."}]},
    ]
    found = [meta, *({"timestamp": meta["timestamp"], "type": "response_item", "payload": item} for item in items)]
    for end in range(1, len(found) + 1):
        rig.read(written(rig.folder / "rollout.jsonl", found[:end]), "codex")
    assert rig.session(meta["payload"]["id"]).branch == "tax"


@pytest.mark.parametrize("names_branch", [True, False])
def test_an_imported_transcript_is_on_the_branch_that_it_checked_out(rig, names_branch):
    call = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "gh pr checkout 12"}}
    steps = [
        ("user", "Try pull request 12", "main"),
        ("assistant", [call], "main"),
        ("user", [{"type": "tool_result", "tool_use_id": "t1", "content": SWITCHED}], "tax"),
        ("assistant", [{"type": "text", "text": "It is checked out."}], "tax"),
    ]
    found = [
        {
            "type": role,
            "sessionId": "s1",
            "uuid": f"row{number}",
            "cwd": str(rig.folder),
            "timestamp": f"2026-03-01T10:00:0{number}Z",
            "gitBranch": branch if names_branch else "",
            "message": {"role": role, "content": content},
        }
        for number, (role, content, branch) in enumerate(steps)
    ]
    rig.read(written(rig.folder / "s1.jsonl", found))
    assert rig.session().branch == "tax"


def test_a_command_ends_a_passing_instruction_against_it(rig):
    chat = rig.chat()
    chat.prompt("Round the totals. Don't commit yet.")
    assert "Standing Instructions" in chat.compact()
    chat.prompt("/commit")
    assert "Standing Instructions" not in chat.compact()


def test_a_failing_check_that_ran_again_unseen_is_not_said_to_be_unrun(rig):
    chat = rig.chat()
    chat.prompt("Fix the rounding of the tax")
    chat.run("pytest", error="Exit code 1\nFAILED tests/test_cart.py::test_tax - assert 1 == 2")
    chat.edit("tax.py")
    chat.run("pytest | grep -c PASSED", "3")
    (failing,) = [line for line in rig.brief().splitlines() if line.startswith("Failing: ")]
    assert failing.endswith("assert 1 == 2 (run again since, but that result is not known)")


@pytest.mark.parametrize(
    ("later", "is_over"),
    [
        ("./trial.sh clean && ./trial.sh create && ./trial.sh configure && ./trial.sh start", True),
        ("./trial.sh clean && ./trial.sh create && ./trial.sh start", False),
        ("./trial.sh clean && ./trial.sh create && ./trial.sh configure; ./trial.sh start", False),
    ],
)
def test_a_failed_attempt_is_over_once_a_longer_chain_has_run_all_of_it(rig, later, is_over):
    chat = rig.chat()
    chat.prompt("Set the trial up")
    chat.run("./trial.sh create && ./trial.sh configure", error="Exit code 1\nerror: no settings")
    chat.run(later, "Started")
    assert ("Tried and failed" not in rig.brief()) == is_over


def test_a_long_last_command_is_shown_with_its_true_end(rig):
    chat = rig.chat()
    chat.prompt("Stage the parts")
    chat.run(f"git add {' '.join(f'part_{n}.py' for n in range(60))}", "")
    assert "part_59.py → printed nothing" in rig.brief()
