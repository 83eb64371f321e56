"""A hand-over tells what was taken back, put right or answered since, and why a command failed."""

import pytest

from holdover.analysis import intents
from holdover.analysis.commands.errors import error_line
from holdover.analysis.replies import TAKES_BACK

REQUEST = "The invoice totals are off by a cent. Find out why and fix it."
FINDING = "All 12 tests pass, and the totals now agree with the ledger."
INTENT = (
    "Now let me clean up and remove `roundLine`, since its only remaining use is in the special case "
    "for credit notes at the end of totals.py:"
)
SUMMARY = "The totals are fixed. Each sum is now rounded once, at the end, because rounding each line added up errors."
BIOME_END = "Found 1 error.\ncheck ━━━━━━━━\n\n  × Some errors were emitted while running checks.\n"
SCRIPT_FAILED = 'error: script "lint" exited with code 1'
ANSWERED = "Since then, answered through an app's question tool: "


@pytest.fixture
def chat(rig):
    chat = rig.chat()
    chat.start()
    chat.prompt(REQUEST)
    return chat


def say(chat, text):
    """Add a reply within a turn, which only the transcript has."""
    chat.row("assistant", [{"type": "text", "text": text}])


def going_on(rig):
    chat = rig.chat("next")
    return f"{chat.start()}\n{chat.prompt('continue')}"


def line(rig, label):
    return next((each.removeprefix(label) for each in rig.brief().splitlines() if each.startswith(label)), None)


@pytest.mark.parametrize(
    "later",
    ["`roundLine` is still needed for credit notes. Let me keep it.", "Credit notes would break without that helper."],
)
def test_an_intent_is_left_out_when_the_agent_only_looked_and_then_said_something_else(rig, chat, later):
    say(chat, f"{FINDING}\n\n{INTENT}")
    chat.read("totals.py")
    say(chat, later)
    chat.edit("README.md")
    chat.reply(SUMMARY)
    text = going_on(rig)
    assert FINDING in text
    assert "remove `roundLine`" not in text


@pytest.mark.parametrize(
    ("intent", "retraction"),
    [
        ("Nothing calls `roundLine`, so I'll remove it next.", "I kept `roundLine`, since credit notes call it."),
        ("The retry loop can be removed.", "The retry loop is still needed for slow ledgers."),
    ],
)
def test_an_intent_gives_way_to_the_reply_of_a_later_turn_that_takes_it_back(rig, chat, intent, retraction):
    chat.reply(f"{FINDING} {intent} I'll rename `taxRate` as well.")
    chat.prompt("Tidy up the rest of the module, as you see fit.")
    chat.edit("totals.py")
    chat.reply(retraction)
    text = going_on(rig)
    assert intent not in text
    assert retraction in text
    assert "I'll rename `taxRate` as well." in text


def test_an_intent_that_was_carried_out_stays(rig, chat):
    say(chat, f"{FINDING}\n\n{INTENT}")
    chat.edit("totals.py")
    chat.reply(SUMMARY)
    assert "remove `roundLine`" in going_on(rig)


def test_each_wording_of_a_retraction_is_found_and_a_mere_check_is_none():
    assert [intents.retraction_in(each) for each in TAKES_BACK.examples] == list(TAKES_BACK.examples)
    assert intents.retraction_in("Let me see whether `roundLine` is still needed.") == ""


@pytest.mark.parametrize(
    ("output", "told"),
    [
        ("12 pass\n0 fail\n3 errors\nRan 12 tests across 4 files. [9.46s]", "3 errors"),
        (f"9 │ - a\n{BIOME_END}{SCRIPT_FAILED}", "Found 1 error."),
        (f"× The imports are not sorted.\n{BIOME_END}{SCRIPT_FAILED}", "× The imports are not sorted."),
        (
            f"a.ts:3:1 lint/noDebugger ━━━━\n× Unexpected debugger.\n× Some error\n... [9 truncated] ...\n{BIOME_END}",
            "a.ts:3:1: lint/noDebugger Unexpected debugger.",
        ),
        (
            f"a.ts:3:1 lint/noAny ━━━━\n! Unexpected any.\n× Some warnings were emitted.\n{SCRIPT_FAILED}",
            "a.ts:3:1: warning: lint/noAny Unexpected any.",
        ),
        (
            "! [rejected] tax -> tax (fetch first)\nerror: failed to push some refs to 'shop'",
            "! [rejected] tax -> tax (fetch first)",
        ),
        ("error: These files would be overwritten:\n\tcart.py", "error: These files would be overwritten: cart.py"),
        ("Unable to fetch\nVault Error: No project", "Unable to fetch; Vault Error: No project"),
        ("log: the cart is not empty\nFAIL\nERROR task failed", "ERROR task failed"),
    ],
)
def test_an_error_is_told_by_its_cause_and_not_by_a_heading(output, told):
    assert error_line(output) == told


@pytest.mark.parametrize(("edited", "is_told"), [("README.md", True), ("totals.ts", False)])
def test_a_run_that_only_counts_errors_has_the_cause_of_an_earlier_run_on_the_same_code(rig, chat, edited, is_told):
    summary = "12 pass\n0 fail\n3 errors"
    chat.run("bun test", error=f"Exit code 1\nerror: Missing LEDGER_URL\n{summary}")
    chat.edit(edited)
    chat.run("bun test | tail -3", summary)
    failing = line(rig, "Failing: ")
    assert failing.startswith("`bun test | tail -3` → 3 errors")
    assert ("Missing LEDGER_URL" in failing) == is_told


@pytest.mark.parametrize(
    ("reply", "prompt", "quoted"),
    [
        ("Let me check how the tests call it.", "continue", None),
        ("The sum is rounded twice.", "go on", None),
        ("Let me check how the tests call it.", "ok", None),
        ("It is fixed. I can add a test next.", "continue", "I can add a test next."),
        ("It is fixed. Shall I add a test?", "continue", "Shall I add a test?"),
        ("I would store cents as integers.", "ok", "I would store cents as integers."),
    ],
)
def test_going_on_is_a_reply_only_to_a_question_or_an_offer(rig, chat, reply, prompt, quoted):
    chat.reply(reply)
    chat.prompt(prompt)
    chat.reply("On it.")
    latest = line(rig, "Latest request: ")
    assert latest == prompt if quoted is None else f"{quoted}”" in latest


@pytest.mark.parametrize(
    ("failed", "error", "passed", "is_over"),
    [
        ("./seed.py eu", "sh: ./seed.py: Permission denied", "python3 seed.py eu", True),
        ("python seed.py eu", "ModuleNotFoundError: No module named 'yaml'", "uv run ./seed.py eu", True),
        ("cd /srv && git add a && bin/seed eu", "(eval):1: no such file or directory: bin/seed", "bin/seed eu", True),
        ("sleep 5 echo up && curl localhost", "sleep: invalid time interval: echo", "sleep 5 && curl localhost", True),
        ("./seed.py eu", "KeyError: 'eu'", "python3 seed.py us", False),
        ("./seed.py eu --all", "KeyError: 'eu'", "python3 seed.py eu", False),
        ("./seed.py eu", "KeyError: 'eu'", "python3 other/seed.py eu", False),
        ("python seed.py eu", "KeyError: 'eu'", "./seed.py eu || true", False),
        ("./seed.py eu && ./load.py", "KeyError: 'eu'", "python3 seed.py eu", False),
        ("bash seed.sh eu", "KeyError: 'eu'", "sh -n seed.sh eu", False),
    ],
)
def test_a_failed_attempt_is_over_once_its_script_has_run_in_another_form(rig, chat, failed, error, passed, is_over):
    chat.run(failed, error=f"Exit code 1\n{error}")
    assert line(rig, "Tried and failed: ")
    chat.run(passed, "Seeded")
    assert (line(rig, "Tried and failed: ") is None) == is_over


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("mcp__studio__AskUserQuestion", {"questions": [{"question": "Fix it now?", "options": ["Yes", "No"]}]}),
        ("mcp__desk__request_user_input", {"prompt": "Fix it now?"}),
    ],
)
def test_an_answer_through_an_app_stands_beside_the_latest_request_until_the_next(rig, chat, tool, arguments):
    chat.tool(tool, arguments, "Responses:\nNo, only write up the cause")
    chat.prompt("continue")
    assert line(rig, ANSWERED) == "“No, only write up the cause” (asked “Fix it now?”)"
    chat.prompt("Add the company's logo to the top of each invoice.")
    assert line(rig, ANSWERED) is None
