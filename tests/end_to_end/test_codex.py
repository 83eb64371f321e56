"""The real Codex, and the hand-off between it and the real Claude Code. Only their language model is scripted."""

import json
import subprocess
from contextlib import closing

import pytest
from support.claude import files_holding
from support.claude_code import ClaudeCode
from support.headless import Codex
from support.model_server import rate_limit, remarking, say, text_of, use, write
from support.task import (
    CART,
    DIAGNOSIS,
    REQUEST,
    RUN,
    SPECIFICATION,
    TEST,
    assert_hands_over_the_diagnosis,
    assert_tells_of_the_task,
)


def adding(path, text):
    return f"*** Add File: {path}\n" + "".join(f"+{line}\n" for line in text.splitlines())


PATCH = f"*** Begin Patch\n{adding('cart.py', CART)}{adding('test_cart.py', TEST)}*** End Patch\n"


@pytest.fixture
def codex(box):
    with closing(Codex(box)) as codex:
        box.cli("install", "codex", "claude-code")
        yield codex


def calls(box):
    return [(each["name"], each["outcome"], each["exit_code"]) for each in (e["body"] for e in box.events("tool_call"))]


def test_a_session_survives_compaction_and_new_ones_in_codex_and_claude_code_get_its_brief(box, codex):
    plan = [{"step": "Round to cents", "status": "in_progress"}]
    script = [
        use("update_plan", plan=plan),
        write("apply_patch", PATCH),
        remarking(DIAGNOSIS, use("mcp__holdover.memory_search", query="prices")),
        use("exec_command", cmd=RUN, input_tokens=60_000),
        say("The rounding is still off."),
    ]
    box.cli("remember", "Prices are kept in euros")
    *_, summarising, last = codex.ask(f"{REQUEST} <private>quokka</private>", script=script)
    assert codex.is_summary(summarising)
    assert "euros" in text_of([item for item in summarising["input"] if item["type"] == "function_call_output"])
    assert_tells_of_the_task(text_of(last["input"]))
    assert "Round to cents" in text_of(last["input"])

    with closing(ClaudeCode(box)) as claude:
        handed = text_of(claude.ask("continue")[0]["messages"])
    assert_tells_of_the_task(handed)
    assert_hands_over_the_diagnosis(handed)
    box.cli("import")
    assert calls(box) == [("apply_patch", "ok", None), ("Bash", "failed", 1)]
    assert [event["body"]["text"] for event in box.events("prompt")] == [REQUEST, "continue"]
    assert not files_holding(box.home.path, "quokka")


def test_codex_continues_what_claude_code_began_before_its_rate_limit(box, codex):
    script = [
        use("Write", file_path=f"{box.project}/{name}", content=text)
        for name, text in (("cart.py", CART), ("test_cart.py", TEST))
    ]
    with closing(ClaudeCode(box)) as claude:
        script += [use("Bash", command=RUN), remarking(DIAGNOSIS, use("Bash", command="ls"))]
        script += [remarking("Now let me look at the other files.", use("Bash", command="ls -a")), rate_limit()]
        with pytest.raises(subprocess.CalledProcessError):
            claude.ask(f"{REQUEST}\n\n{SPECIFICATION}", script=script)
    handed = text_of(codex.ask("Claude hit its limit, please take over")[0]["input"])
    assert_tells_of_the_task(handed)
    assert_hands_over_the_diagnosis(handed)


def test_code_mode_is_recorded_once_and_a_new_session_gets_its_brief(box, codex):
    scripts = (
        f"await tools.apply_patch({json.dumps(PATCH)});",
        f"text(await tools.exec_command({{cmd: {json.dumps(RUN)}}}));",
    )
    codex.ask(REQUEST, "-m", "gpt-6.2-sol", script=[write("exec", source) for source in scripts])
    assert_tells_of_the_task(text_of(codex.ask("What is left?")[0]["input"]))
    box.cli("import")
    assert calls(box) == [("apply_patch", "ok", None), ("Bash", "failed", 1)]


def test_hooks_wait_for_the_users_approval_which_outlasts_another_install(box, codex):
    codex.ask(REQUEST, script=[write("apply_patch", PATCH), use("exec_command", cmd=RUN)], approved=False)
    assert "not approved" in box.cli("doctor", check=False).stdout and "trusted_hash" not in codex.settings.read_text()
    assert box.events() == []
    box.cli("import")
    codex.approve_hooks()
    box.cli("install", "codex")
    box.cli("doctor")
    assert_tells_of_the_task(text_of(codex.ask("continue", approved=False)[0]["input"]))
    box.environment["HOLDOVER_HOME"] = str(box.home.path)  # This changes the hooks' command.
    box.cli("install", "codex")
    assert "not approved" in box.cli("doctor", check=False).stdout


def test_the_first_request_has_the_tools(box, codex):
    listed = {tool.get("name"): tool for tool in codex.ask("Hello", "-m", "another-model")[0]["tools"]}
    assert "memory_search" in [tool["name"] for tool in listed["mcp__holdover"]["tools"]]
    # For its own models, Codex names each server, and leaves its tools to be searched for.
    assert "mcp__holdover: Holdover is your memory" in text_of(codex.ask("Hello")[0]["input"])
