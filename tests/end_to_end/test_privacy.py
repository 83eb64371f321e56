"""No planted secret or private text is in any byte under the home."""

import os

import pytest
from support.claude import files_holding

from holdover.hook import launch
from holdover.privacy.secrets import RULES

PLANTED = ("quokka", "a1B2c3D4e5", "hunter2", "A1B2A1B2", "dXNlcjp")
SECRETS = "\n".join(rule.example for rule in RULES)


def plant(box, chat, halfway):
    chat.prompt(f"Deploy <private>as quokka</private> with\n{SECRETS}")
    chat.run("DB_PASSWORD=hunter2 ./deploy", SECRETS)
    chat.run("./deploy", error=f"Exit code 1\n{SECRETS}\n<private>quokka")
    chat.read(".env", "ANIMAL=quokka")
    chat.run("cat .env", "ANIMAL=quokka")
    chat.tool("Write", {"file_path": "server.pem", "content": "quokka"}, {"content": "quokka"})
    patch = {"originalFile": SECRETS, "structuredPatch": [{"lines": ["+<private>", "+quokka", "+</private>"]}]}
    chat.tool("Edit", {"file_path": "a.md", "new_string": "<private>\nquokka\n</private>"}, patch)
    chat.tool("mcp__db__login", {"password": "quokka"}, {"note": SECRETS, "token": "quokka99"})
    chat.tool("TodoWrite", {"todos": [{"content": "Use password=hunter2", "status": "pending"}]})
    chat.reply(f"Deployed. {SECRETS}")
    chat.prompt("<private>find quokka</private>")
    halfway()
    chat.run("grep -r quokka", "quokka")
    chat.reply("quokka is here")
    chat.prompt("Now add a logo")
    chat.hook("SubagentStop", agent_id="c1", agent_type="", last_assistant_message="<summary>quokka</summary>")
    chat.hook("PostCompact", trigger="auto", compact_summary="<summary>quokka</summary>")
    chat.row("user", "quokka", isCompactSummary=True)
    off = box.chat("off", box.folder / "off")
    off.prompt("quokka")
    off.run("echo quokka")


def leaks(box):
    return {text: files for text in PLANTED if (files := files_holding(box.home.path, text))}


@pytest.mark.parametrize("daemon", ["up", "down", "dies in the private turn"])
def test_nothing_planted_reaches_the_home(box, daemon):
    box.configure(f'[projects]\noff = ["{box.folder}/off"]')
    locks = []

    def keep_down():
        box.close()
        locks.append(launch.take_lock(str(box.home)))

    keep_down() if daemon == "down" else box.start()
    chat = box.chat(ids=daemon == "up")
    plant(box, chat, keep_down if daemon.startswith("dies") else lambda: None)
    assert leaks(box) == {}
    assert bool(list(box.home.path.glob("spool/*"))) == (daemon != "up")
    for lock in locks:
        os.close(lock)
    box.cli("import", box.folder / "transcripts")
    box.cli("checkpoint", "password=hunter2 <private>quokka</private>")
    box.cli("backup")
    assert [event["body"]["text"][:6] for event in box.events("prompt")] == ["Deploy", "Now ad"]
    assert len(box.events("tool_call")) == 7
    assert leaks(box) == {}
    box.close()
    assert leaks(box) == {}


def test_with_settings_that_cannot_be_read_a_project_that_may_be_off_is_not_spooled(box):
    box.configure('[projects]\noff = ["/a",')
    box.chat().prompt("quokka")
    assert leaks(box) == {} and "config.toml cannot be read" in box.logs()
