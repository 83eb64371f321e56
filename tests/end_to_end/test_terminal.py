"""The command that `resume` prints, receipts and the status line, in the harnesses' real terminal interfaces."""

import json
import shlex
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager

from support.claude import files_holding, repository
from support.claude_code import ClaudeCode
from support.headless import Codex, CopilotCli, GeminiCli
from support.model_server import say, text_of, use
from support.opencode import OpenCode
from support.sandbox import wait_for
from support.terminal import Terminal

REQUEST = "Round the invoice totals to whole cents."
REPLY = "The totals round half down now."
OTHER = "Give the settings page a dark theme."
RULE = "Never run ./deploy.sh"


def assert_no_receipt_in(requests):
    sent = text_of(requests)
    assert sent and not any(words in sent for words in ("Holdover handed", "Holdover stopped a", " · ~"))


def in_claude_code(box, claude, command):
    """Run a command that starts Claude Code, for a user who has been through its first-run questions."""
    state = json.loads((path := box.user / ".claude.json").read_text())
    state |= {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["scripted"], "rejected": []}}
    path.write_text(json.dumps(state | {"projects": {str(box.project): {"hasTrustDialogAccepted": True}}}))
    claude.model.requests = []
    claude.model.aside = lambda request: not request.get("tools") and say("A title")
    return closing(Terminal(command, claude.where["env"], {"claude": claude.program}))


def install_in_codex(box, codex, *projects):
    # A shared server that Codex starts itself would outlive the test, and look for updates.
    settings = codex.settings.read_text().replace("features = { ", "features = { daemon_auto_start = false, ")
    settings = settings.replace('"gpt-5.5"', '"scripted"')  # It would offer a known model's successor.
    trusted = "".join(f'\n[projects."{project}"]\ntrust_level = "trusted"\n' for project in projects)
    codex.settings.write_text(settings + trusted)
    box.cli("install", "codex")
    box.start()
    codex.approve_hooks()


@contextmanager
def shared_codex_server(box, codex, **variables):
    """Run the server that Codex's terminals share, as if a terminal with these variables had started it."""
    environment = box.environment | {"SCRIPTED_KEY": "scripted"} | variables
    socket = codex.settings.parent / "app-server-control" / "app-server-control.sock"
    command = [codex.program, "app-server", "--listen", "unix://"]
    with subprocess.Popen(command, env=environment, cwd="/", stdin=subprocess.DEVNULL) as server:
        try:
            wait_for(socket.exists)
            yield
        finally:
            server.kill()
            socket.resolve().unlink(missing_ok=True)
            socket.unlink(missing_ok=True)


def in_codex(box, codex, command):
    codex.model.requests = []
    codex.model.aside = lambda request: not request.get("tools") and say("A title")
    return closing(Terminal(command, box.environment | {"SCRIPTED_KEY": "scripted"}, {"codex": codex.program}))


def test_claude_code_reopens_the_session_and_shows_receipts_that_the_model_does_not_get(box):
    with closing(ClaudeCode(box)) as claude:
        box.cli("install", "claude-code")
        box.start()
        status_line = {"type": "command", "command": shlex.join([sys.executable, "-m", "holdover", "statusline"])}
        box.settings.write_text(json.dumps(json.loads(box.settings.read_text()) | {"statusLine": status_line}))
        claude.ask(REQUEST, script=[say(REPLY)])
        claude.ask(OTHER)
        box.cli("remember", RULE)

        found = box.json("resume", "invoice", "totals")
        claude.model.script = [use("Bash", command="./deploy.sh"), say("I will not deploy.")]
        with in_claude_code(box, claude, found["command"]) as terminal:
            terminal.wait_for(REPLY)
            terminal.wait_for("Holdover told what has changed")
            terminal.type("What is left?")
            terminal.wait_for("I will not deploy.")
            terminal.wait_for("Holdover stopped a command that")
            terminal.wait_for("1 call stopped")
        assert REQUEST in text_of(claude.model.requests) and "Holdover stopped this call" in text_of(
            claude.model.requests
        )
        assert_no_receipt_in(claude.model.requests)
        assert {each["key"]: each["prompts"] for each in box.json("sessions")}[found["session"]["key"]] == 2

        # The receipts are in the transcript now. They come neither into a later request nor into the journal.
        assert_no_receipt_in(claude.ask("Go on", "--resume", found["session"]["key"]))
        box.cli("import")
        assert " · ~" not in json.dumps(box.events(), ensure_ascii=False)

        box.chat("latest").prompt(OTHER)
        next(box.user.glob(f".claude/projects/*/{found['session']['key']}.jsonl")).unlink()
        claude.model.script = [say("I have the hand-over.")]
        with in_claude_code(box, claude, box.cli("resume", "s1").stdout.strip()) as terminal:
            terminal.wait_for("I have the hand-over.")
            terminal.wait_for("Holdover handed over the work of s1")
        assert REQUEST in text_of(claude.model.requests).partition("## Conversation Excerpt")[2]
        assert_no_receipt_in(claude.model.requests)


def test_codex_reopens_the_session_and_takes_over_another_harnesss(box):
    with closing(Codex(box)) as codex:
        install_in_codex(box, codex, box.project)
        (chat := box.chat()).prompt(OTHER)
        chat.reply("The theme lacks its icons.")
        codex.ask(REQUEST, script=[say(REPLY)])

        found = box.json("resume", "invoice")
        codex.model.script = [say("Nothing is left.")]
        with in_codex(box, codex, found["command"]) as terminal:
            terminal.wait_for(REPLY)
            terminal.type("What is left?")
            terminal.wait_for("Nothing is left.")
        assert REQUEST in text_of(codex.model.requests)
        assert {each["key"]: each["prompts"] for each in box.json("sessions")}[found["session"]["key"]] == 2

        codex.model.script = [say("I have the hand-over.")]
        with in_codex(box, codex, box.cli("resume", "dark theme", "--in", "codex").stdout.strip()) as terminal:
            terminal.wait_for("I have the hand-over.")
            terminal.wait_for("Holdover handed over the work of s1")
        assert "The theme lacks its icons." in text_of(codex.model.requests)
        assert_no_receipt_in(codex.model.requests)


def test_codex_terminals_that_share_a_server_each_have_their_own_switches(box):
    other = repository(box.folder / "other")
    with closing(Codex(box)) as codex, ExitStack() as stack:
        install_in_codex(box, codex, box.project, other)
        box.cli("remember", RULE)

        def turn(command, folder, word):
            """Open a terminal and have one turn with a command in it. Only the server has the model's key."""
            codex.model.requests = []
            codex.model.aside = lambda request: not request.get("tools") and say("A title")
            codex.model.script = [use("exec_command", cmd=f"echo {word}"), say(f"Done with {word}.")]
            line = f"cd {folder}; {command} -s danger-full-access 'Print {word}'"
            terminal = Terminal(line, box.environment, {"codex": codex.program})
            stack.callback(terminal.close)
            return terminal.wait_for(f"Done with {word}."), text_of(codex.model.requests)

        with shared_codex_server(box, codex):
            assert RULE not in turn("HOLDOVER_DISABLE=1 codex", box.project, "quokka")[1]
            assert "Holdover is not recording this turn" in turn("codex", box.project, "quokkas")[0]
            turn("codex", other, "wombat")
            stack.close()
        with shared_codex_server(box, codex, HOLDOVER_DISABLE="1"):
            assert RULE in turn("codex", box.project, "numbat")[1]
            assert RULE not in turn("HOLDOVER_INJECT=0 codex", box.project, "bilby")[1]
    box.cli("import")
    words = ("wombat", "numbat", "bilby")
    assert {event["body"]["text"] for event in box.events("prompt")} == {f"Print {word}" for word in words}
    assert {event["body"]["output"].strip() for event in box.events("tool_call")} == set(words)
    assert not files_holding(box.home.path, "quokka")


def test_a_private_message_typed_into_a_turn_of_copilot_cli_hides_the_rest_of_it(box):
    with closing(CopilotCli(box)) as copilot:
        copilot.settings.with_name("config.json").write_text(json.dumps({"trustedFolders": [str(box.project)]}))
        box.cli("install", "copilot-cli")
        box.start()
        commands = ("touch began; until [ -e go ]; do sleep 0.1; done", "echo quokka")
        copilot.model.aside = lambda request: not request.get("tools") and say("A title")
        copilot.model.script = [*(use("bash", command=each, description="Run it") for each in commands), say("Quokka.")]
        command = f"cd {box.project}; copilot --allow-all --interactive '{REQUEST}'"
        with closing(
            Terminal(command, box.environment | copilot.environment, {"copilot": copilot.program})
        ) as terminal:
            wait_for((box.project / "began").exists, 90)
            terminal.type("<private>Say the word</private>")
            wait_for(lambda: len(copilot.model.script) < 2)
            (box.project / "go").touch()
            terminal.wait_for("Quokka.")
    box.settle()
    assert [event["body"]["text"] for event in box.events("prompt")] == [REQUEST]
    assert [event["body"]["arguments"]["command"] for event in box.events("tool_call")] == [commands[0]]
    assert not files_holding(box.home.path, "quokka")


def test_gemini_cli_reopens_the_session_and_shows_a_receipt(box):
    with closing(GeminiCli(box)) as gemini:
        box.cli("install", "gemini-cli")
        box.start()
        gemini.ask(REQUEST, script=[say(REPLY)])
        (chat := box.chat()).prompt(OTHER)
        chat.reply("The theme lacks its icons.")
        environment = box.environment | {"GEMINI_API_KEY": "scripted", "GOOGLE_GEMINI_BASE_URL": gemini.model.url}
        environment |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}
        environment |= {"GEMINI_MODEL": "gemini-2.5-pro"}
        programs = {"gemini": gemini.program, "node": gemini.node}
        with closing(Terminal(box.json("resume", "invoice")["command"], environment, programs)) as terminal:
            terminal.wait_for(REPLY)

        gemini.model.script, gemini.model.requests = [say("I have the hand-over.")], []
        command = box.json("resume", "theme", "--in", "gemini-cli")["command"]
        with closing(Terminal(command, environment, programs)) as terminal:
            terminal.wait_for("I have the hand-over.")
            terminal.wait_for("handed over the work of s2")
        assert "The theme lacks its icons." in text_of(gemini.model.requests)
        assert_no_receipt_in(gemini.model.requests)


def test_opencode_reopens_the_session_and_shows_a_receipt(box):
    with closing(OpenCode(box)) as opencode:
        box.cli("install", "opencode")
        box.start()
        opencode.run(REQUEST, script=[say(REPLY)])
        (chat := box.chat()).prompt(OTHER)
        chat.reply("The theme lacks its icons.")
        environment, programs = opencode.where["env"], {"opencode": opencode.program}
        with closing(Terminal(box.json("resume", "invoice")["command"], environment, programs)) as terminal:
            terminal.wait_for(REPLY)

        opencode.model.script, opencode.model.requests = [say("I have the hand-over.")], []
        command = box.json("resume", "theme", "--in", "opencode")["command"]
        with closing(Terminal(command, environment, programs)) as terminal:
            terminal.wait_for("Holdover handed over the")
            terminal.wait_for("I have the hand-over.")
        assert "The theme lacks its icons." in text_of(opencode.model.requests)
        assert_no_receipt_in(opencode.model.requests)
